package readers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// namedAccounts starts a server in operator mode. It gives each account's key, and a client in it.
func namedAccounts(t *testing.T, names ...string) (server *testbed.Server, keys []string, clients []*testbed.Client) {
	t.Helper()
	must := func(text string, err error) string {
		require.NoError(t, err)
		return text
	}
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		require.NoError(t, err)
		return pair, must(pair.PublicKey())
	}
	operator, operatorKey := identity(nkeys.CreateOperator)
	_, systemKey := identity(nkeys.CreateAccount)
	preload := fmt.Sprintf("%s: %q", systemKey, must(jwt.NewAccountClaims(systemKey).Encode(operator)))
	var logins []nats.Option
	for _, name := range names {
		account, key := identity(nkeys.CreateAccount)
		claims := jwt.NewAccountClaims(key)
		claims.Name, claims.Limits.DiskStorage, claims.Limits.MemoryStorage = name, -1, -1
		preload += fmt.Sprintf(", %s: %q", key, must(claims.Encode(operator)))
		user, userKey := identity(nkeys.CreateUser)
		token := must(jwt.NewUserClaims(userKey).Encode(account))
		keys, logins = append(keys, key), append(logins, nats.UserJWT(func() (string, error) { return token, nil }, user.Sign))
	}
	server = testbed.Start(t, testbed.Spec{Name: "solo", Auth: fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s}",
		must(jwt.NewOperatorClaims(operatorKey).Encode(operator)), systemKey, preload)})
	for _, login := range logins {
		clients = append(clients, testbed.Connect(t, server.URL(""), login))
	}
	return server, keys, clients
}

func TestSentencesCallAnAccountByItsName(t *testing.T) {
	t.Parallel()
	server, keys, clients := namedAccounts(t, "shop", "backup")
	shop, backup := clients[0], clients[1]
	shop.Origin("ORDERS")
	backup.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS", External: &jetstream.ExternalStream{APIPrefix: "shop.API"}}})
	w := watch.New(t, []string{server.MonitorURL()})
	broken := w.Until("COPY", func(v *verdict.Verdict) bool { return v.Cause == verdict.ImportMissing })
	said := strings.Join(broken.Evidence, " ")
	assert.Contains(t, said, "Account backup at solo has no valid")

	mapped := watch.New(t, []string{server.MonitorURL()}, func(c *natslag.Collector) {
		c.Origins = append(c.Origins, &natslag.Origin{Account: "shop"})
	})
	origin := mapped.Assess().Links[0].Origin
	require.NotNil(t, origin, "origin_account takes the name that the sentences give")
	assert.Equal(t, keys[0], origin.Account)

	require.NoError(t, backup.JS.DeleteStream(t.Context(), "COPY"))
	w.UntilAll("the link to be forgotten", func(a *verdict.Assessment) bool { return len(a.Links) == 0 })
	assert.Contains(t, w.Logged.String(), "COPY (backup at solo)")
	for _, key := range keys {
		assert.NotContains(t, said+w.Logged.String(), key)
	}
}
