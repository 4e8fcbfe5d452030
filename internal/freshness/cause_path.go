package freshness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// The causes here lie on the way between a copy and its origin.

func (q inquiry) gatewayDown() diagnosis {
	here := q.l.key.Copy.Site
	_, throughDomain := snapshot.DomainOf(q.l.key.API)
	for _, gateway := range q.seen.Gateways {
		site := gateway.Server.Site
		// With the origin's cluster unknown, any gateway that the copy's server lacks may be the way to it.
		needed := gateway.Server == q.l.stream.Host() && !throughDomain
		if q.l.origin != nil {
			there := q.l.origin.key.Site
			needed = site == here && gateway.Name == there.Cluster || site == there && gateway.Name == here.Cluster
		}
		if needed && !gateway.Outbound {
			return diagnosis{
				GatewayDown,
				fmt.Sprintf("Server %s has no gateway connection to cluster %s.", gateway.Server.Label, gateway.Name),
				fmt.Sprintf("Check that cluster %s is up, and that %s can reach its gateway port.", gateway.Name, gateway.Server.Label),
			}
		}
	}
	return diagnosis{}
}

func (q inquiry) leafDown() diagnosis {
	l := q.l
	if l.key.API == "" && (l.origin == nil || l.origin.key.Site == l.key.Copy.Site) {
		return diagnosis{}
	}
	for _, leaf := range q.seen.Leafs {
		if !leaf.Connected && (q.mayLeadToOrigin(leaf) || q.mayLeadToCopy(leaf)) {
			return diagnosis{
				LeafDown,
				fmt.Sprintf("Server %s has no leaf connection with %s for account %s.", leaf.Server.Label, leaf.Remote, leaf.Account),
				fmt.Sprintf("Check the network to %s, and the leaf's credentials in the logs of both ends.", leaf.Remote),
			}
		}
	}
	return diagnosis{}
}

func dialled(leaf Leaf) bool {
	return slices.Contains(leaf.Server.LeafRemotes, snapshot.LeafRemote{Account: leaf.Account, Label: leaf.Remote})
}

// mayLeadToOrigin rules out a hub's other leafs, and any leaf for an origin in the copy's own site.
func (q inquiry) mayLeadToOrigin(leaf Leaf) bool {
	here, o := q.l.key.Copy, q.l.origin
	return leaf.Account == here.Account && q.finder.SameJetStream(leaf.Server.Site, here.Site) &&
		(o == nil || o.key.Site != here.Site && (dialled(leaf) || o.stream == nil || slices.Contains(o.where.labels(), leaf.Remote)))
}

// mayLeadToCopy covers a hub that was not watched before the cut: only its leaf knows what is missing.
func (q inquiry) mayLeadToCopy(leaf Leaf) bool {
	o := q.l.origin
	return o != nil && o.key.Site != q.l.key.Copy.Site && leaf.Server.Site == o.key.Site && leaf.Account == o.key.Account && dialled(leaf)
}

func (q inquiry) importMissing() diagnosis {
	l := q.l
	imports, known := q.snap.Imports[l.key.Copy.Scope]
	if !known || l.key.API == "" || l.entry == nil {
		return diagnosis{}
	}
	missing := func(kind, subject, purpose string) diagnosis {
		return diagnosis{
			ImportMissing,
			fmt.Sprintf("Account %s has no valid %s import of %s, which carries %s.", l.key.Copy.Account, kind, subject, purpose),
			fmt.Sprintf("Export that subject from the origin's account and import it, both with type %s.", kind),
		}
	}
	has := func(service bool, subject string) bool {
		return slices.ContainsFunc(imports, func(i snapshot.Import) bool {
			return i.Service == service && snapshot.SubjectsOverlap(i.Local, subject)
		})
	}
	_, isDomain := snapshot.DomainOf(l.key.API)
	_, _, imported := topology.ImportedAPI(imports, l.key.API, l.key.Origin)
	deliver := strings.TrimSuffix(l.entry.DeliverPrefix, ".") + ".>"
	switch {
	case !imported && isDomain:
		return diagnosis{}
	case !imported:
		return missing("service", strings.TrimSuffix(l.key.API, ".")+".CONSUMER.>", "the link's consumer requests")
	case l.entry.DeliverPrefix != "" && !has(false, deliver):
		return missing("stream", deliver, "the messages")
	case !has(true, "$JS.FC.>") && l.verdict.State == Stalled:
		return missing("service", "$JS.FC.>", "flow control")
	default:
		return diagnosis{}
	}
}

func (q inquiry) flowControl() diagnosis {
	if q.l.errorCode() != codeFlowControl {
		return diagnosis{}
	}
	return diagnosis{FlowControl, "The origin waits for a flow-control reply.", "Check that $JS.FC.> can pass from the copy to the origin, in imports and leaf permissions."}
}
