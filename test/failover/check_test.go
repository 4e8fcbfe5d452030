package failover_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestAGateFailsOnlyForWhatWasAsked(t *testing.T) {
	t.Parallel()
	needs(t, 12)
	s := leafScene(t)
	for _, name := range []string{"SPLIT", "WELL", "DAMAGED"} {
		s.origin(config{Name: name}, 5)
		s.mirror(name, config{})
	}
	s.origin(config{Name: "UNCOPIED"}, 5)
	s.source("WELL", config{Metadata: map[string]string{"io.nats.monitor.min-sources": "2"}})
	require.NoError(t, s.dr.Stream("M-DAMAGED").DeleteMsg(t.Context(), 3))

	w := watch.New(t, s.MonitorURLs())
	w.Until("M-SPLIT", watch.Fresh)
	s.dr.Update("M-SPLIT", func(c *config) { c.Mirror = nil })
	s.dr.Update("M-SPLIT", func(c *config) { c.Subjects = []string{"split.>"} })
	w.UntilAll("the promotion", func(a *verdict.Assessment) bool { return len(a.Promotions) == 1 })
	s.primary.Publish("split.new", 3)
	w.UntilAll("the split brain", func(a *verdict.Assessment) bool { return a.Promotions[0].SplitBrain })
	state := testbed.WriteFile(t, "state", string(w.GetState().([]byte)))
	urls := s.MonitorURLs()
	file := testbed.WriteFile(t, "natslag.conf", fmt.Sprintf(
		"[[inputs.nats_replication]]\nservers = [%q, %q]\nstate_file = %q\nrequire_copy = [\"*\", \"ABSENT\"]\n", urls[0], urls[1], state))

	for _, mode := range [][]string{{"--for", "0s"}, {"--wait", "0s"}} {
		everything := run(t, args("check", "--config", file), mode)
		assert.Equal(t, watch.CheckCritical, everything.Code)
		for _, trouble := range []string{"split brain", "UNCOPIED", "ABSENT", "min-sources", "M-DAMAGED"} {
			assert.Contains(t, everything.Stdout, trouble)
		}
		one := run(t, args("check", "--config", file, "--stream", "M-WELL"), mode)
		assert.Equal(t, watch.CheckOK, one.Code, one.Stdout)
	}
}

func TestWaitDoesNotPassACopyWithHoles(t *testing.T) {
	t.Parallel()
	needs(t, 15)
	s := leafScene(t)
	s.origin(config{Name: "A", AllowMsgTTL: true}, 10)
	s.origin(config{Name: "B"}, 10)
	s.mirror("A", config{AllowMsgTTL: true})
	s.mirror("B", config{})
	s.dr.Create(config{Name: "ALL", Sources: []*jetstream.StreamSource{s.Source("A"), s.Source("B")}})
	s.dr.WaitMessages("ALL", 20)
	for stream, code := range map[string]int{"M-B": watch.CheckCritical, "M-A": watch.CheckUnknown, "ALL": watch.CheckUnknown} {
		whole := run(t, args("check", "--wait", "1m", "--stream", stream), s.ports())
		assert.Equal(t, watch.CheckOK, whole.Code, whole.Stdout)
		require.NoError(t, s.dr.Stream(stream).DeleteMsg(t.Context(), 5))
		holed := run(t, args("check", "--wait", "1s", "--stream", stream), s.ports())
		assert.Equal(t, code, holed.Code, holed.Stdout)
	}
}
