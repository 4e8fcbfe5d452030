package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// The causes here lie on the way between a copy and its origin.

func (d *diagnoser) gatewayDown() diagnosis {
	here := d.v.Key.Copy.Site
	_, throughDomain := snapshot.DomainOf(d.v.Key.API)
	for _, gateway := range d.Gateways {
		site := gateway.Server.Site
		// With the origin's cluster unknown, any gateway that the copy's server lacks may be the way to it.
		needed := gateway.Server == d.Copy.Host() && !throughDomain
		if d.OriginKey != nil {
			there := d.OriginKey.Site
			needed = site == here && gateway.Name == there.Cluster || site == there && gateway.Name == here.Cluster
		}
		if needed && !gateway.Outbound {
			return diagnosis{
				verdict.GatewayDown,
				fmt.Sprintf("Server %s has no gateway connection to cluster %s.", gateway.Server.Label, gateway.Name),
				fmt.Sprintf("Check that cluster %s is up, and that %s can reach its gateway port.", gateway.Name, gateway.Server.Label),
			}
		}
	}
	return diagnosis{}
}

func (d *diagnoser) leafDown() diagnosis {
	if d.v.Key.API == "" && (d.OriginKey == nil || d.OriginKey.Site == d.v.Key.Copy.Site) {
		return diagnosis{}
	}
	for _, leaf := range d.Leafs {
		if !leaf.Connected && (d.mayLeadToOrigin(leaf) || d.mayLeadToCopy(leaf)) {
			return diagnosis{
				verdict.LeafDown,
				fmt.Sprintf("Server %s has no leaf connection with %s for account %s.", leaf.Server.Label, leaf.Remote, leaf.Account),
				fmt.Sprintf("Check the network to %s, and the leaf's credentials in the logs of both ends.", leaf.Remote),
			}
		}
	}
	return diagnosis{}
}

func dialled(leaf verdict.Leaf) bool {
	return slices.Contains(leaf.Server.LeafRemotes, snapshot.LeafRemote{Account: leaf.Account, Label: leaf.Remote})
}

// mayLeadToOrigin rules out a hub's other leafs, and any leaf for an origin in the copy's own site.
func (d *diagnoser) mayLeadToOrigin(leaf verdict.Leaf) bool {
	here, o := d.v.Key.Copy, d.OriginKey
	return leaf.Account == here.Account && d.Finder.SameJetStream(leaf.Server.Site, here.Site) &&
		(o == nil || o.Site != here.Site && (dialled(leaf) || d.OriginReplica == nil || slices.Contains(d.OriginWas.Labels(), leaf.Remote)))
}

// mayLeadToCopy covers a hub that was not watched before the cut: only its leaf knows what is missing.
func (d *diagnoser) mayLeadToCopy(leaf verdict.Leaf) bool {
	o := d.OriginKey
	return o != nil && o.Site != d.v.Key.Copy.Site && leaf.Server.Site == o.Site && leaf.Account == o.Account && dialled(leaf)
}

func (d *diagnoser) importMissing() diagnosis {
	imports, known := d.Imports[d.v.Key.Copy.Scope]
	if !known || d.v.Key.API == "" || d.Link == nil {
		return diagnosis{}
	}
	missing := func(kind, subject, purpose string) diagnosis {
		return diagnosis{
			verdict.ImportMissing,
			fmt.Sprintf("Account %s has no valid %s import of %s, which carries %s.", d.v.Key.Copy.Account, kind, subject, purpose),
			fmt.Sprintf("Export that subject from the origin's account and import it, both with type %s.", kind),
		}
	}
	has := func(service bool, subject string) bool {
		return slices.ContainsFunc(imports, func(i snapshot.Import) bool {
			return i.Service == service && snapshot.SubjectsOverlap(i.Local, subject)
		})
	}
	_, isDomain := snapshot.DomainOf(d.v.Key.API)
	_, _, imported := topology.ImportedAPI(imports, d.v.Key.API, d.v.Key.Origin)
	deliver := strings.TrimSuffix(d.Link.DeliverPrefix, ".") + ".>"
	switch {
	case !imported && isDomain:
		return diagnosis{}
	case !imported:
		return missing("service", strings.TrimSuffix(d.v.Key.API, ".")+".CONSUMER.>", "the link's consumer requests")
	case d.Link.DeliverPrefix != "" && !has(false, deliver):
		return missing("stream", deliver, "the messages")
	case !has(true, "$JS.FC.>") && d.v.State == verdict.Stalled:
		return missing("service", "$JS.FC.>", "flow control")
	default:
		return diagnosis{}
	}
}

func (d *diagnoser) flowControl() diagnosis {
	if d.ErrorCode() != snapshot.CodeFlowControl {
		return diagnosis{}
	}
	return diagnosis{verdict.FlowControl, "The origin waits for a flow-control reply.", "Check that $JS.FC.> can pass from the copy to the origin, in imports and leaf permissions."}
}
