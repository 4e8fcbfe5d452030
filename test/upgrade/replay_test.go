package upgrade_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/report"
)

// scene is what some monitoring ports answered, a moment after a sample was saved.
type scene struct {
	Time    time.Time `json:"time"`
	Servers []string  `json:"servers"`
	// Replies is by URL. A server with none is down.
	Replies map[string]json.RawMessage `json:"replies"`
}

var playing atomic.Pointer[scene]

// TestMain answers for every server through a proxy, since a state file knows its targets by their URLs.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, recorded := playing.Load().Replies[r.URL.String()]
		if !recorded {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = w.Write(reply) // It fails only when the client has gone.
	}))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func loadScene(t *testing.T, path string) *scene {
	t.Helper()
	s := &scene{}
	require.NoError(t, json.Unmarshal(content(t, path), s))
	return s
}

func content(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// play runs with the clock standing at the scene's time, so that every age comes out the same.
func (s *scene) play(t *testing.T, run func(t *testing.T)) {
	t.Helper()
	playing.Store(s)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(s.Time))
		run(t)
	})
}

func (s *scene) collector(stateFile string) *natslag.Collector {
	c := natslag.New()
	c.Servers, c.StateFile, c.RequireCopy = s.Servers, stateFile, natslag.Strings{"ALONE", "ORDERS"}
	return c
}

// report gives what `natslag report --json` prints. The collector needs Init.
func (*scene) report(t *testing.T, c *natslag.Collector) string {
	t.Helper()
	result, err := natslag.Group{c}.Assess(t.Context())
	require.NoError(t, err)
	return printed(t, func(out io.Writer) error { return report.WriteJSON(out, result, true) })
}

// ready gives what `natslag ready --to dr --json` prints.
func (*scene) ready(t *testing.T, c *natslag.Collector) string {
	t.Helper()
	result, err := natslag.Group{c}.Assess(t.Context())
	require.NoError(t, err)
	answer, err := readiness.Check(result, readiness.Question{Site: "dr"})
	require.NoError(t, err)
	return printed(t, func(out io.Writer) error { return report.WriteReadinessJSON(out, answer) })
}

func printed(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

// look runs both commands, which only read the state file. prepare may be nil, and comes after Init.
func (s *scene) look(t *testing.T, stateFile string, prepare func(*natslag.Collector)) (answers map[string]string) {
	t.Helper()
	answers = map[string]string{}
	s.play(t, func(t *testing.T) {
		for name, command := range map[string]func(*testing.T, *natslag.Collector) string{"report": s.report, "ready": s.ready} {
			c := s.collector(stateFile)
			c.OnlyReadState()
			if name == "ready" {
				c.TakeInventory()
			}
			require.NoError(t, c.Init())
			if prepare != nil {
				prepare(c)
			}
			answers[name] = command(t, c)
			c.Stop()
		}
	})
	return answers
}
