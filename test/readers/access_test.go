package readers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func secret(text string) config.Secret { return config.NewSecret([]byte(text)) }

func addMirror(client *testbed.Client) {
	client.Origin("ORDERS")
	client.Publish("orders.new", 2)
	client.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
}

// documentedPermissions takes a user's permissions from the manual, so that the manual is what is tested.
func documentedPermissions(t *testing.T, reader string) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/access.md")
	require.NoError(t, err)
	found := regexp.MustCompile("(?s)\n### " + reader + "\n.*?```text\n(.*?)```").FindSubmatch(manual)
	require.NotNil(t, found, reader)
	return string(found[1])
}

func TestLeastPermissions(t *testing.T) {
	t.Parallel()
	user := func(name, permissions string) string {
		return fmt.Sprintf("{user: %s, password: %q\n%s\n}", name, testbed.Password, permissions)
	}
	auth := fmt.Sprintf("system_account: SYS\naccounts {\nSYS { users: [%s] }\nAPP { jetstream: enabled, users: [%s] }\n}",
		user("sys", documentedPermissions(t, "System account")),
		strings.Join([]string{
			testbed.User("app"), user("reader", documentedPermissions(t, "Ordinary account")),
			user("prober", documentedPermissions(t, "Ordinary account with probes")),
			user("mute", `permissions: {publish: ["other"]}`), user("deaf", `permissions: {subscribe: ["private.>"]}`),
		}, ", "))
	estate := testbed.NewSupercluster(t, 1, 1, testbed.Spec{Auth: auth})
	site, client := estate.DR, estate.DR.Connect(t)
	addMirror(client)
	client.Create(jetstream.StreamConfig{Name: "SOME", Sources: []*jetstream.StreamSource{{Name: "ORDERS", FilterSubject: "orders.new"}}})
	client.Publish("orders.other", 1)
	client.Create(jetstream.StreamConfig{Name: "IMPORTED", Mirror: &jetstream.StreamSource{
		Name: "X", External: &jetstream.ExternalStream{APIPrefix: "other.API", DeliverPrefix: "other.deliver"},
	}})

	prober := watch.New(t, nil, watch.Probing(site.URL("prober")), inAccount(t, "APP"))
	if testbed.AtLeast(t, 10) {
		prober.Until("SOME", watch.Fresh)
	}
	for _, w := range []*watch.Watch{watch.New(t, []string{site.URL("sys")}), watch.New(t, []string{site.URL("reader")}, inAccount(t, "APP")), prober} {
		w.Until("COPY", watch.Fresh)
		whole(t, w, 3)
		require.NotContains(t, w.Logged.String(), "ermission")
	}

	refused := func(user string) error { return watch.New(t, []string{site.URL(user)}).Assess().Targets[0].Err }
	require.EqualError(t, refused("mute"), `missing permission: the server says: Permissions Violation for Publish to "$JS.API.STREAM.NAMES"`)
	require.ErrorContains(t, refused("deaf"), `Permissions Violation for Subscription to "_INBOX.`)
	whole(t, watch.New(t, []string{site.URL("deaf")}, func(c *natslag.Collector) { c.InboxPrefix = "private" }), 3)

	unprobed := watch.New(t, nil, watch.Probing(site.URL("reader")))
	unprobed.Assess()
	require.Contains(t, unprobed.Logged.String(), `cannot probe messages: missing permission`)
}

func TestWrongPortsAndPasswords(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "solo"})
	client, monitor := testbed.Loopback(server.ClientPort), testbed.Loopback(server.MonitorPort)
	for target, want := range map[string]string{
		"http://" + client:                    `this is a NATS client port: the server greets with "INFO {...}"; use nats://` + client,
		"https://" + client:                   "this is a NATS client port",
		"nats://" + monitor:                   `this is a monitoring port, not a client port: the server answers "HTTP/1.0 200 OK"`,
		"nats://app:not-the-one@" + client:    `the server refused the login, saying "Authorization Violation"`,
		"nats://" + client:                    "Authorization Violation",
		"https://" + monitor:                  "HTTP response to HTTPS client",
		"http://" + monitor + "/wrong/prefix": "",
	} {
		w := watch.New(t, []string{target})
		require.ErrorContains(t, w.Assess().Targets[0].Err, want, target)
		require.NotContains(t, w.Logged.String(), "not-the-one")
	}
}

func TestTokenNKeyWebsocketAndContext(t *testing.T) {
	t.Parallel()
	key, err := nkeys.CreateUser()
	require.NoError(t, err)
	seed, _ := key.Seed()
	public, _ := key.PublicKey()
	websocket := testbed.Loopback(testbed.FreePort(t))
	byToken := testbed.Start(t, testbed.Spec{Name: "token", Auth: `authorization { token: "t0ken" }`})
	byKey := testbed.Start(t, testbed.Spec{
		Name: "key", Config: fmt.Sprintf("websocket { listen: %q, no_tls: true }", websocket),
		Auth: testbed.Accounts(fmt.Sprintf("APP { jetstream: enabled, users: [%s, {nkey: %s}] }", testbed.User("app"), public)),
	})
	addMirror(testbed.Connect(t, byToken.URL(""), nats.Token("t0ken")))
	addMirror(testbed.Connect(t, byKey.URL("app")))
	unused := "nats://" + testbed.Loopback(testbed.FreePort(t))

	for name, site := range map[string]*natslag.Site{
		"token":          {Servers: natslag.Strings{byToken.URL("")}, Token: secret("t0ken")},
		"token in a URL": {Servers: natslag.Strings{"nats://t0ken@" + testbed.Loopback(byToken.ClientPort)}},
		"nkey":           {Servers: natslag.Strings{byKey.URL("")}, NKeySeed: testbed.WriteFile(t, "user.nk", string(seed))},
		"websocket":      {Servers: natslag.Strings{"ws://" + websocket}, Username: secret("app"), Password: secret(testbed.Password)},
		"login in another seed": {Servers: natslag.Strings{
			strings.Replace(unused, "//", "//app:"+testbed.Password+"@", 1) + "," + byKey.URL(""),
		}},
	} {
		t.Log(name)
		watch.New(t, nil, func(c *natslag.Collector) { c.Sites = []*natslag.Site{site} }).Until("COPY", watch.Fresh)
	}

	home := t.TempDir()
	contexts := filepath.Join(home, "nats", "context")
	require.NoError(t, os.MkdirAll(contexts, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(contexts, "prod.json"),
		fmt.Appendf(nil, `{"url": %q, "user": "app", "password": %q}`, byKey.URL(""), testbed.Password), 0o600))
	for _, how := range [][]string{{"NATS_CONTEXT=prod"}, {"NATS_URL=" + byKey.URL(""), "NATS_USER=app", "NATS_PASSWORD=" + testbed.Password}} {
		cmd := watch.Command(t, "once")
		cmd.Env = append(append(cmd.Env, "XDG_CONFIG_HOME="+home), how...)
		result := watch.Finish(t, cmd)
		require.Zero(t, result.Code, result.Stderr)
		watch.ParseLines(t, result.Stdout).One(t, "link", "stream=COPY")
	}
}

func TestOperatorModeWithRotatedCredentials(t *testing.T) {
	t.Parallel()
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		key, err := create()
		require.NoError(t, err)
		public, _ := key.PublicKey()
		return key, public
	}
	signed := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		require.NoError(t, err)
		return token
	}
	expiring := func(account nkeys.KeyPair, expires int64) string {
		user, id := identity(nkeys.CreateUser)
		seed, _ := user.Seed()
		claims := jwt.NewUserClaims(id)
		claims.Expires = expires
		text, err := jwt.FormatUserConfig(signed(claims, account), seed)
		require.NoError(t, err)
		return string(text)
	}
	credentials := func(account nkeys.KeyPair) string { return expiring(account, time.Now().AddDate(0, 0, 8).Unix()) }
	operator, operatorID := identity(nkeys.CreateOperator)
	system, systemID := identity(nkeys.CreateAccount)
	shop, shopID := identity(nkeys.CreateAccount)
	stranger, _ := identity(nkeys.CreateAccount)
	shopClaims := jwt.NewAccountClaims(shopID)
	shopClaims.Name, shopClaims.Limits.DiskStorage, shopClaims.Limits.MemoryStorage = "shop", -1, -1
	server := testbed.Start(t, testbed.Spec{Name: "solo", Auth: fmt.Sprintf(
		"operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}",
		signed(jwt.NewOperatorClaims(operatorID), operator), systemID,
		systemID, signed(jwt.NewAccountClaims(systemID), operator), shopID, signed(shopClaims, operator))})
	addMirror(testbed.Connect(t, server.URL(""), nats.UserCredentials(testbed.WriteFile(t, "app.creds", credentials(shop)))))

	for _, account := range []nkeys.KeyPair{system, shop} {
		file := testbed.WriteFile(t, "monitor.creds", credentials(stranger))
		w := watch.New(t, []string{server.URL("")}, inAccount(t, shopID), func(c *natslag.Collector) { c.Credentials = file })
		require.ErrorContains(t, w.Assess().Targets[0].Err, "Authorization Violation")
		require.NoError(t, os.WriteFile(file, []byte(credentials(account)), 0o600))
		whole(t, w, 1).One(t, "link", "account="+shopID)
	}
	byName := watch.New(t, []string{server.MonitorURL()}, func(c *natslag.Collector) { c.AccountInclude = natslag.Strings{"shop"} })
	whole(t, byName, 1).One(t, "link", "account="+shopID, "account_name=shop")

	ends := time.Now().Add(6 * time.Second).UTC()
	file := testbed.WriteFile(t, "ending.creds", expiring(shop, ends.Unix()))
	w := watch.New(t, []string{server.URL("")}, inAccount(t, shopID), func(c *natslag.Collector) { c.Credentials = file })
	require.Equal(t, []string{fmt.Sprintf("the login of %s expires at %s: issue new credentials before then", server.URL(""), ends.Format(time.RFC3339))}, w.Assess().Notes)
	w.UntilAll("the expiry to be named", func(a *verdict.Assessment) bool {
		return strings.Contains(fmt.Sprint(a.Targets[0].Err), "the login expired at "+ends.Format(time.RFC3339))
	})
	require.Contains(t, w.Last.Links[0].Next, "Fix the login")

	require.NoError(t, os.WriteFile(file, []byte(expiring(shop, time.Now().AddDate(0, 0, 6).Unix())), 0o600))
	require.Len(t, w.Assess().Notes, 1)
	require.NoError(t, os.WriteFile(file, []byte(credentials(shop)), 0o600))
	require.Empty(t, w.Assess().Notes, "the next connection will use the new file")
}

func TestMonitoringPortBehindAProxy(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	addMirror(client)
	upstream, err := url.Parse(site.MonitorURLs()[0])
	require.NoError(t, err)
	forward := http.StripPrefix("/nats/east", httputil.NewSingleHostReverseProxy(upstream))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password == "ops:pa$s/word" || r.Header.Get("Authorization") == "Bearer t0ken" {
			forward.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(proxy.Close)
	base := proxy.URL + "/nats/east"

	for _, site := range []*natslag.Site{
		{Servers: natslag.Strings{base + "/"}, HTTPUsername: secret("ops"), HTTPPassword: secret("pa$s/word")},
		{Servers: natslag.Strings{base + "/jsz?streams=true"}, HTTPBearerToken: secret("t0ken")},
		{Servers: natslag.Strings{strings.Replace(base, "//", "//ops:pa$s/word@", 1)}},
	} {
		w := watch.New(t, nil, func(c *natslag.Collector) { c.Sites = []*natslag.Site{site} })
		whole(t, w, 1).One(t, "target", "target="+base)
	}

	natsLogin := watch.New(t, []string{base}, func(c *natslag.Collector) { c.Username, c.Password = secret("ops"), secret("pa$s/word") })
	require.ErrorContains(t, natsLogin.Assess().Targets[0].Err, "HTTP 401 Unauthorized: check http_username", "NATS credentials never go to a monitoring port")
}
