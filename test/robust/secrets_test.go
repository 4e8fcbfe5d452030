package robust_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestRedirectsNeverCarryCredentialsAway(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { visits.Add(1) })
	redirecting := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere+"/varz", http.StatusFound) })
	w := watch.New(t, []string{redirecting}, func(c *natslag.Collector) { c.HTTPBearerToken = config.NewSecret([]byte("t0ken")) })
	require.ErrorContains(t, w.Assess().Targets[0].Err, "not following a redirect to "+elsewhere)
	require.Zero(t, visits.Load())
}

func TestTheStateFileHoldsNoSecretOrPayload(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	client := testbed.Connect(t, server.URL("app"))
	client.Origin("PRIVATE")
	_, err := client.JS.Publish(t.Context(), "private.new", []byte("XYZZY"))
	require.NoError(t, err)
	client.Create(jetstream.StreamConfig{Name: "SOURCE", Sources: []*jetstream.StreamSource{{Name: "PRIVATE", FilterSubject: "private.new"}}})
	w := watch.New(t, []string{server.URL("sys"), strings.Replace(server.MonitorURL(), "//", "//u:XYZZY@", 1)}, watch.Probing(server.URL("app")))
	w.Until("SOURCE", watch.Fresh)

	content := w.GetState().([]byte)
	require.Contains(t, string(content), "private.new")
	require.NotContains(t, string(content), "XYZZY")
	require.NotContains(t, string(content), testbed.Password)
}

func TestNoCommandPrintsASecret(t *testing.T) {
	t.Parallel()
	const secret = "XYZZY"
	server, _ := healthy(t)
	client := testbed.Loopback(server.ClientPort)
	echo := func(status int) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			w.Header().Set("Location", "/login?was="+password+r.Header.Get("Authorization")[len("Basic "):])
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"server_id": {"echo": %q}}`, password+r.Header.Get("Authorization"))
		})
	}
	withLogin := func(url string) string { return strings.Replace(url, "//", "//u:"+secret+"@", 1) }
	servers := []string{
		server.URL("app"), server.URL("sys"), withLogin("nats://" + client), "nats://" + secret + "@" + client,
		"nats://u:" + secret + "/,#@" + client, withLogin("http://" + client), withLogin(server.MonitorURL() + "/jsz?token=" + secret),
		withLogin("nats://" + testbed.Loopback(testbed.FreePort(t))), withLogin("ws://" + client),
		withLogin(echo(http.StatusOK)), withLogin(echo(http.StatusFound)), withLogin(echo(http.StatusBadRequest)),
	}
	file := func(body string) []string {
		return []string{"--config", testbed.WriteFile(t, "natslag.conf", "[[inputs.nats_replication]]\n"+body)}
	}
	here := fmt.Sprintf("servers = %q\n", server.URL(""))
	setups := [][]string{
		watch.ServerFlags(servers),
		{"-s", server.URL(""), "--user", "app", "--password", secret},
		{"-s", server.URL(""), "--creds", testbed.WriteFile(t, "bad.creds", secret)},
		{"-s", server.URL(""), "--nkey", testbed.WriteFile(t, "bad.nk", "SU"+secret)},
		{"-s", "ftp://u:" + secret + "@" + client}, {"-password=" + secret}, {"--pasword=" + secret}, {withLogin("nats://" + client)}, {"--help"},
		file(here + "username = 'app'\npassword = '${SECRET}'"),
		file(here + "username = 'app'\npassword = '@{" + secret + ":" + secret + "}'"),
		file(here + "username = 'app'\npassword = '@{" + secret + "-:-" + secret + "}'"),
		file("password = " + secret),
	}
	for _, command := range [][]string{
		{"once"}, {"execd"}, {"report", "--for", "0s"}, {"report", "--for", "0s", "--json"}, {"check", "--for", "0s"}, {"netdata"},
		{"ready", "--for", "0s", "--to", "nowhere"}, {"verify"},
	} {
		t.Run(strings.Join(command, " "), func(t *testing.T) {
			t.Parallel()
			for _, setup := range setups {
				cmd := watch.Command(t, slices.Concat(command, setup)...)
				cmd.Env = append(cmd.Env, "SECRET="+secret, "NATS_TOKEN="+secret)
				if command[0] != "netdata" {
					cmd.Stdin = strings.NewReader("\n")
				}
				process := testbed.Run(t, cmd)
				testbed.WaitFor(t, "the end, or Netdata's first values", func() bool {
					select {
					case <-process.Ended:
						return true
					default:
						return strings.Contains(process.Output.String(), "\nEND")
					}
				})
				process.Stop()
				output := process.Output.String()
				require.NotEmpty(t, output, setup)
				for _, leak := range []string{secret, testbed.Password, base64.StdEncoding.EncodeToString([]byte("u:" + secret))} {
					require.NotContains(t, output, leak, setup)
				}
			}
		})
	}
}
