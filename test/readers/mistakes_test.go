package readers_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestAServerThatAnswersIsNotCalledDown(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	otherCert, otherKey := selfSigned(t)
	withTLS := func(more string) *testbed.Server {
		return testbed.Start(t, testbed.Spec{Name: "solo", Config: fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, timeout: 30, %[3]s }", cert, key, more)})
	}
	plain, secure, mutual := testbed.Start(t, testbed.Spec{Name: "solo"}), withTLS(""), withTLS("verify: true")
	guarded := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	guarded.Config.ErrorLog = log.New(io.Discard, "", 0)
	guarded.StartTLS()
	t.Cleanup(guarded.Close)

	type site = natslag.Site
	nothing, trusting := func(*site) {}, func(s *site) { s.TLSCA = cert }
	for why, row := range map[string]struct {
		url  string
		set  func(*site)
		want string
	}{
		"no CA at a client port":     {secure.URL("app"), nothing, "--tlsca or tls_ca"},
		"no CA at a monitoring port": {guarded.URL, nothing, "--tlsca or tls_ca"},
		"another CA":                 {secure.URL("app"), func(s *site) { s.TLSCA = otherCert }, "--tlsca or tls_ca"},
		"another name":               {secure.URL("app"), func(s *site) { s.TLSCA, s.ServerName = cert, "other.test" }, "tls_server_name"},
		"no client certificate":      {mutual.URL("app"), trusting, "--tlscert and --tlskey, or tls_cert and tls_key"},
		"a stranger's certificate":   {mutual.URL("app"), func(s *site) { s.TLSCA, s.TLSCert, s.TLSKey = cert, otherCert, otherKey }, "--tlscert and --tlskey"},
		"TLS at a plain client port": {plain.URL("app"), trusting, "does not offer TLS"},
		"TLS before the greeting":    {secure.URL("app"), func(s *site) { s.TLSCA, s.TLSHandshakeFirst = cert, true }, "leave out --tlsfirst"},
		"https at a plain port":      {strings.Replace(plain.MonitorURL(), "http:", "https:", 1), nothing, "use http://"},
		"http at an https port":      {strings.Replace(guarded.URL, "https:", "http:", 1), nothing, "use https://"},
		"a wrong password":           {strings.Replace(plain.URL("app"), testbed.Password, "wrong", 1), nothing, "refused the login"},
		"a proxy that wants a login": {guarded.URL, func(s *site) { s.InsecureSkipVerify = true }, "check http_username"},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			problems := watch.New(t, []string{row.url}, func(c *natslag.Collector) { row.set(&c.Site) }).Assess().Targets[0].Problems()
			require.Len(t, problems, 1)
			assert.Contains(t, problems[0], row.want)
			assert.NotContains(t, problems[0], "is down")
		})
	}
}
