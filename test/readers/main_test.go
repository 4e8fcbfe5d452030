// Package readers_test reads real servers in every supported way. CI repeats it on each version.
package readers_test

import (
	"testing"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestMain(m *testing.M) { watch.Main(m) }

// inAccount names the account for 2.9, which does not tell a user its own.
func inAccount(t *testing.T, account string) watch.Option {
	t.Helper()
	return func(c *natslag.Collector) {
		if !testbed.AtLeast(t, 10) {
			c.Account = account
		}
	}
}

// readers gives one collector for each way of reading a site's account APP.
func readers(t *testing.T, site *testbed.Site) map[string]*watch.Watch {
	t.Helper()
	return map[string]*watch.Watch{
		"monitoring port": watch.New(t, site.MonitorURLs()),
		"system account":  watch.New(t, []string{site.URL("sys")}),
		"account":         watch.New(t, []string{site.URL("app")}, inAccount(t, "APP")),
		"all at once":     watch.New(t, append(site.MonitorURLs(), site.URL("sys"), site.URL("app")), inAccount(t, "APP")),
	}
}

func solo(t *testing.T, spec testbed.Spec) (*testbed.Site, *testbed.Client) {
	t.Helper()
	site := &testbed.Site{User: "app", Servers: []*testbed.Server{testbed.Start(t, spec)}}
	return site, site.Connect(t)
}

// until gathers line protocol until it is as wanted.
func until(t *testing.T, w *watch.Watch, what string, wanted func(watch.Points) bool) watch.Points {
	t.Helper()
	var points watch.Points
	defer func() {
		if t.Failed() {
			t.Logf("%v\n%s", points, w)
		}
	}()
	testbed.WaitFor(t, what, func() bool {
		points = w.Lines()
		return wanted(points)
	})
	return points
}

// whole waits for a gather in which every target was read completely, with so many links.
func whole(t *testing.T, w *watch.Watch, links int) watch.Points {
	t.Helper()
	return until(t, w, "a complete view", func(points watch.Points) bool {
		for _, target := range points.Named("target") {
			if target.Fields["complete"] != int64(1) {
				return false
			}
		}
		for _, link := range points.Named("link") {
			if link.Fields["lag"] == nil {
				return false
			}
		}
		return len(points.Named("link")) == links
	})
}
