package freshness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// The causes here say why a link has no proof.

func (q inquiry) copyNotVisible() diagnosis {
	l := q.l
	where := "the copy's server"
	if l.stream != nil {
		where = "its leader " + l.stream.LeaderName
	} else if labels := l.where.labels(); len(labels) > 0 {
		where = strings.Join(labels, ", ")
	}
	return diagnosis{CopyNotVisible, "The copy could not be read from " + where + ".", "Check that the server is up, and that the collector can reach it."}
}

func (q inquiry) originAmbiguous() diagnosis {
	candidates := q.l.finding.Candidates
	if q.l.origin != nil || len(candidates) == 0 {
		return diagnosis{}
	}
	places := make([]string, len(candidates))
	for i, candidate := range candidates {
		places[i] = fmt.Sprintf("account %s at %s", candidate.Key.Account, candidate.Key.Cluster)
	}
	slices.Sort(places)
	return diagnosis{
		OriginAmbiguous,
		fmt.Sprintf("There is a stream %s in %s, but nothing shows which stream the link pulls from.", q.l.key.Origin, strings.Join(places[:min(len(places), 3)], " and ")),
		"Add the monitoring ports of both ends, or name the origin in an [[inputs.nats_replication.origin]] block.",
	}
}

func (q inquiry) originNotVisible() diagnosis {
	l, o := q.l, q.l.origin
	if o.current() {
		return diagnosis{}
	}
	found := diagnosis{cause: OriginNotVisible, evidence: fmt.Sprintf("No target shows the leader of the origin %s.", l.key.Origin)}
	const url = "to `servers`: its monitoring URL (http://HOST:8222), or a client URL with a user that sees it."
	domain, isDomain := snapshot.DomainOf(l.key.API)
	switch host := l.stream.Host(); {
	case o != nil && o.stream != nil && o.stream.LeaderElsewhere:
		found.next = fmt.Sprintf("Add server %s %s", o.stream.LeaderName, url)
	case o != nil:
		found.next = fmt.Sprintf("Check that the collector can reach %s, where the origin was.", o.key.Cluster)
	case isDomain:
		found.next = fmt.Sprintf("Add a server of domain %s %s", domain, url)
	case l.key.API == "" && host != nil && len(host.GatewayNames) > 0:
		found.next = fmt.Sprintf("Add the origin's server, in cluster %s or %s, %s", strings.Join(host.GatewayNames, ", "), host.Site.Cluster, url)
	default:
		found.next = "Add the origin's server " + url
	}
	return found
}

func (q inquiry) deletes() diagnosis {
	if !q.l.gap.doubt {
		return diagnosis{}
	}
	return diagnosis{
		OriginDeletes,
		"Messages deleted at the origin, or dropped by the copy as duplicates, could explain the whole gap.",
		"The next message that is copied settles it. So can probe_messages, with an account user.",
	}
}

func (q inquiry) positionUnknown() diagnosis {
	evidence := "The server does not say how far this source has come."
	if q.l.progress.position.Known {
		evidence = "The link is filtered, so its position does not show whether it lacks anything."
	}
	next := "Set probe_messages and add an account user at each end, or read monitoring data from 2.14 or later."
	if q.l.sync != nil {
		next = "Its sync consumer should settle it within a gather or two. If not, add every replica of the origin to `servers`."
	}
	return diagnosis{PositionUnknown, evidence, next}
}
