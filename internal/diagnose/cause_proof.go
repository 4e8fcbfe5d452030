package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// The causes here say why a link has no proof. Their advice leaves out what the user has done already.

func (d *diagnoser) copyNotVisible() diagnosis {
	where := "the copy's server"
	if d.Copy != nil {
		where = "its leader " + d.Copy.LeaderName
	} else if labels := d.CopyWas.Labels(); len(labels) > 0 {
		where = words.List(labels)
	}
	return diagnosis{
		cause:  verdict.CopyNotVisible,
		reason: "The copy could not be read from " + where + ".",
		next:   cmp.Or(d.mendAccess(), "Check that the server is up, and that the collector can reach it."),
	}
}

// mendAccess is the advice if the servers of all the targets that cannot be read are up.
func (d *diagnoser) mendAccess() (next string) {
	for _, target := range d.Snapshot.Targets {
		switch {
		case target.Err == nil:
		case !target.TurnedAway():
			return ""
		case errors.As(target.Err, new(snapshot.LoginError)):
			next = cmp.Or(next, fmt.Sprintf("Fix the login of %s: %v.", target.Name, target.Err))
		default:
			next = cmp.Or(next, fmt.Sprintf("Fix the settings for %s: %v.", target.Name, target.Err))
		}
	}
	return next
}

func (d *diagnoser) originAmbiguous() diagnosis {
	if len(d.Candidates) == 0 {
		return diagnosis{}
	}
	// A few are enough to go by, and there may be one for each tenant.
	few := d.Candidates[:min(len(d.Candidates), 20)]
	places := make([]string, len(few))
	for i, candidate := range few {
		places[i] = fmt.Sprintf("account %s at %s", d.Snapshot.AccountName(candidate.Key.Account), candidate.Key.Site.Name())
	}
	slices.Sort(places)
	found := diagnosis{
		verdict.OriginAmbiguous, "Streams with the origin's name are in view, but nothing shows which one the link pulls from.",
		"Name the origin in an [[inputs.nats_replication.origin]] block.", fmt.Sprintf("There is one in %s.", words.List(places)),
	}
	if d.Copy.Host() == nil || few[0].Host() == nil {
		found.next = "Add the monitoring ports of both ends, or name the origin in an [[inputs.nats_replication.origin]] block."
	}
	return found
}

func (d *diagnoser) originNotVisible() diagnosis {
	if d.Origin != nil {
		return diagnosis{}
	}
	found := diagnosis{cause: verdict.OriginNotVisible, reason: "No target shows the origin's leader."}
	const url = "to `servers`: its monitoring URL (http://HOST:8222), or a client URL with a user that sees it."
	domain, isDomain := snapshot.DomainOf(d.v.Key.API)
	switch host := d.Copy.Host(); {
	case d.OriginReplica != nil && d.OriginReplica.LeaderElsewhere:
		found.next = fmt.Sprintf("Add server %s %s", d.OriginReplica.LeaderName, url)
	case d.mendAccess() != "":
		found.next = d.mendAccess()
	case d.OriginKey != nil:
		found.next = fmt.Sprintf("Check that the collector can reach %s, where the origin was.", d.OriginKey.Site.Name())
	case slices.ContainsFunc(d.Snapshot.Targets, func(t snapshot.Target) bool { return t.Err != nil }):
		found.next = "Bring back the target that is down. If the origin is not there, add its server to `servers`."
	case isDomain && d.Finder.DomainInView(domain):
		found.next = fmt.Sprintf("Domain %s is in view, and the origin is not. Add the domain's other servers, or a user in the origin's account.", domain)
	case isDomain:
		found.next = fmt.Sprintf("Add a server of domain %s %s To read it from this side, give an ordinary user and --follow-domains '*'.", domain, url)
	case d.v.Key.API == "" && host != nil && len(host.GatewayNames) > 0:
		found.next = fmt.Sprintf("Add the origin's server, in cluster %s or %s, %s", words.List(host.GatewayNames), host.Site.Cluster, url)
	default:
		found.next = "Add the origin's server " + url
	}
	return found
}

// probesLack says what keeps probes from reading this link's messages, or is empty.
func (d *diagnoser) probesLack() string {
	if !d.Probing {
		if d.Copy.ListedBy != "" && d.Origin.ListedBy != "" {
			return "set probe_messages"
		}
		return "set probe_messages, and add an account user at each end"
	}
	probe := d.Copy.Probes[d.ID]
	var sites []string
	if probe.NoUserAtOrigin {
		sites = append(sites, cmp.Or(d.v.OriginSite, "the origin's site"))
	}
	if probe.NoUserAtCopy && !d.Position.Known {
		sites = append(sites, d.v.Key.Copy.Site.Name())
	}
	if len(sites) == 0 {
		return ""
	}
	return "add an account user that connects to " + strings.Join(slices.Compact(sites), ", and one that connects to ")
}

func (d *diagnoser) deletes() diagnosis {
	if d.Gap != evidence.Explainable {
		return diagnosis{}
	}
	if d.Dropped.Value > 0 {
		return diagnosis{
			verdict.PossiblySkipped, "The origin has dropped messages that the copy has not had. They are lost, unless they are still on their way.",
			"Wait half a minute, after which they count as skipped.", fmt.Sprintf("That is %s.", words.Messages(d.Dropped.Value)),
		}
	}
	found := diagnosis{
		cause:  verdict.OriginDeletes,
		reason: "Messages deleted at the origin, or dropped by the copy as duplicates, could explain the whole gap.",
		next:   "The next message that is copied settles it.",
	}
	if lack := d.probesLack(); lack != "" {
		found.next += " To settle it at once, " + lack + "."
	}
	return found
}

func (d *diagnoser) positionUnknown() diagnosis {
	found := diagnosis{cause: verdict.PositionUnknown, reason: "The server does not say how far a source has come."}
	if d.Position.Known {
		found.reason = "A filtered link's position does not show whether it lacks anything."
	}
	host, everyReplica := d.Copy.Host(), d.Origin.Config != nil && len(d.Origin.Holders) >= d.Origin.Config.Replicas
	switch lack := d.probesLack(); {
	case d.HasSyncConsumer && !d.Position.Known && d.Refusal != evidence.Accepts && lack != "":
		found.reason += " The copy's limits can refuse a message, so what was sent may not have arrived."
		found.next = "To prove it, " + lack + "."
	case d.HasSyncConsumer && (everyReplica || len(d.Origin.Holders) == 0):
		found.next = "Its sync consumer should settle it within a gather or two."
	case len(d.Origin.Holders) > 0 && !everyReplica && (host == nil || host.NamesConsumers):
		found.next = "Add every replica of the origin to `servers`: its sync consumer may be on any of them."
	case d.Link != nil && d.Link.Consumer != "":
		found.next = "Let the origin's account user ask for $JS.API.CONSUMER.INFO.*.*, or add the origin's monitoring ports."
	case lack != "":
		found.next = "To prove it, " + lack + "."
	case d.Position.Known:
		found.next = "No message could be read for probe_messages. Look for a missing permission or a timeout in natslag's warnings."
	default:
		found.reason += " The copy has no recent message of this link that would show it."
		found.next = "The next message that stays in the copy settles it. From 2.15 the server tells a source's position."
	}
	return found
}
