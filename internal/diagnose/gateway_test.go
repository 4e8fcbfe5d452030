package diagnose_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

func TestASilentGatewayIsBlamedOnlyIfItShouldBeBusy(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		why    string
		silent time.Duration
		change func(*snapshot.Server)
		want   verdict.Cause
	}{
		{"heartbeats should cross it", time.Minute, func(*snapshot.Server) {}, verdict.GatewayDown},
		{"one may be on its way", time.Second, func(*snapshot.Server) {}, verdict.CauseUnknown},
		{"a server that is out of view may receive them", time.Minute, func(s *snapshot.Server) { s.Routed = 1 }, verdict.CauseUnknown},
		{"the other cluster is not in the meta group", time.Minute, func(s *snapshot.Server) { s.MetaSize = 1 }, verdict.CauseUnknown},
		{"a third cluster may have the meta leader", time.Minute, func(s *snapshot.Server) { s.GatewayNames = []string{"primary", "third"} }, verdict.CauseUnknown},
		{"this one of three has it", time.Minute, func(s *snapshot.Server) { s.GatewayNames, s.MetaLeader = []string{"primary", "third"}, s.Name }, verdict.GatewayDown},
	} {
		host := &snapshot.Server{Name: "dr-1", Site: snapshot.Site{Cluster: "dr"}, GatewayNames: []string{"primary"}, MetaSize: 5, MetaLeader: "elsewhere"}
		row.change(host)
		snap := &snapshot.Snapshot{Servers: []*snapshot.Server{host}}
		view := &diagnose.View{
			Snapshot: snap, Finder: new(topology.Map).Learn(&snapshot.Snapshot{}),
			Gateways: []verdict.Gateway{{Server: host, Gateway: snapshot.Gateway{Name: "primary", Outbound: true}, Silent: row.silent}},
		}
		view.Paths = view.Finder.Paths(view.Gateways, nil)
		v := &verdict.Verdict{State: verdict.Disconnected}
		view.Explain(v, diagnose.Case{Facts: &evidence.Facts{}, Observation: &evidence.Observation{Copy: &snapshot.Stream{Holders: snap.Servers}}})
		assert.Equal(t, row.want, v.Cause, row.why)
	}
}
