package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// The causes here say why a link has no proof.

func (d *diagnoser) copyNotVisible() diagnosis {
	where := "the copy's server"
	if d.Copy != nil {
		where = "its leader " + d.Copy.LeaderName
	} else if labels := d.CopyWas.Labels(); len(labels) > 0 {
		where = strings.Join(labels, ", ")
	}
	return diagnosis{verdict.CopyNotVisible, "The copy could not be read from " + where + ".", "Check that the server is up, and that the collector can reach it."}
}

func (d *diagnoser) originAmbiguous() diagnosis {
	candidates := d.Candidates
	if len(candidates) == 0 {
		return diagnosis{}
	}
	places := make([]string, len(candidates))
	for i, candidate := range candidates {
		places[i] = fmt.Sprintf("account %s at %s", candidate.Key.Account, candidate.Key.Cluster)
	}
	slices.Sort(places)
	return diagnosis{
		verdict.OriginAmbiguous,
		fmt.Sprintf("There is a stream %s in %s, but nothing shows which stream the link pulls from.", d.v.Key.Origin, strings.Join(places[:min(len(places), 3)], " and ")),
		"Add the monitoring ports of both ends, or name the origin in an [[inputs.nats_replication.origin]] block.",
	}
}

func (d *diagnoser) originNotVisible() diagnosis {
	if d.Origin != nil {
		return diagnosis{}
	}
	found := diagnosis{cause: verdict.OriginNotVisible, evidence: fmt.Sprintf("No target shows the leader of the origin %s.", d.v.Key.Origin)}
	const url = "to `servers`: its monitoring URL (http://HOST:8222), or a client URL with a user that sees it."
	domain, isDomain := snapshot.DomainOf(d.v.Key.API)
	switch host := d.Copy.Host(); {
	case d.OriginReplica != nil && d.OriginReplica.LeaderElsewhere:
		found.next = fmt.Sprintf("Add server %s %s", d.OriginReplica.LeaderName, url)
	case d.OriginKey != nil:
		found.next = fmt.Sprintf("Check that the collector can reach %s, where the origin was.", d.OriginKey.Cluster)
	case isDomain:
		found.next = fmt.Sprintf("Add a server of domain %s %s", domain, url)
	case d.v.Key.API == "" && host != nil && len(host.GatewayNames) > 0:
		found.next = fmt.Sprintf("Add the origin's server, in cluster %s or %s, %s", strings.Join(host.GatewayNames, ", "), host.Site.Cluster, url)
	default:
		found.next = "Add the origin's server " + url
	}
	return found
}

func (d *diagnoser) deletes() diagnosis {
	if d.Gap != evidence.Explainable {
		return diagnosis{}
	}
	if d.Dropped.Value > 0 {
		return diagnosis{
			verdict.PossiblySkipped,
			fmt.Sprintf("The origin has dropped %s that the copy has not had. They are lost, unless they are still on their way.", messages(d.Dropped.Value)),
			"Wait half a minute, after which they count as skipped.",
		}
	}
	return diagnosis{
		verdict.OriginDeletes,
		"Messages deleted at the origin, or dropped by the copy as duplicates, could explain the whole gap.",
		"The next message that is copied settles it. So can probe_messages, with an account user.",
	}
}

func (d *diagnoser) positionUnknown() diagnosis {
	text := "The server does not say how far this source has come."
	if d.Position.Known {
		text = "The link is filtered, so its position does not show whether it lacks anything."
	}
	next := "Set probe_messages and add an account user at each end, or read monitoring data from 2.14 or later."
	if d.HasSyncConsumer {
		next = "Its sync consumer should settle it within a gather or two. If not, add every replica of the origin to `servers`."
	}
	return diagnosis{verdict.PositionUnknown, text, next}
}
