package clicontext_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jsm.go/natscontext"
	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/clicontext"
)

// outcome is what a set of options would send to a server.
func outcome(t *testing.T, options []nats.Option) (map[string]any, error) {
	t.Helper()
	var o nats.Options
	for _, apply := range options {
		if err := apply(&o); err != nil {
			return nil, err
		}
	}
	seen := map[string]any{
		"user": o.User, "password": o.Password, "token": o.Token, "nkey": o.Nkey, "inbox": o.InboxPrefix, "secure": o.Secure,
		"tls first": o.TLSHandshakeFirst, "proxy": o.CustomDialer != nil, "cert": o.TLSCertCB != nil, "ca": o.RootCAsCB != nil,
	}
	var err error
	if o.UserJWT != nil {
		seen["jwt"], err = o.UserJWT()
		require.NoError(t, err)
	}
	if o.SignatureCB != nil {
		seen["signature"], err = o.SignatureCB([]byte("nonce"))
		require.NoError(t, err)
	}
	return seen, nil
}

// secrets puts each kind of credential in a folder, with stand-ins for op and nsc that give them.
func secrets(t *testing.T) (dir, creds, token, seed string) {
	t.Helper()
	account, errAccount := nkeys.CreateAccount()
	pair, errUser := nkeys.CreateUser()
	require.NoError(t, errors.Join(errAccount, errUser))
	public, errPublic := pair.PublicKey()
	seedBytes, errSeed := pair.Seed()
	token, errToken := jwt.NewUserClaims(public).Encode(account)
	credsBytes, errCreds := jwt.FormatUserConfig(token, seedBytes)
	require.NoError(t, errors.Join(errPublic, errSeed, errToken, errCreds))

	https := httptest.NewTLSServer(nil)
	https.Close()
	key, err := x509.MarshalPKCS8PrivateKey(https.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)

	dir = t.TempDir()
	for name, content := range map[string]string{
		"user.creds": string(credsBytes), "user.nk": string(seedBytes), "word": "from a file\r\n",
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"op":       "#!/bin/sh\n[ \"$2\" != op://locked ] && echo \"$@\"\n",
		"nsc": "#!/bin/sh\n[ \"$*\" = 'generate profile nsc://o/a/u' ] && " +
			`echo '{"user_creds": "` + dir + `/user.creds", "operator": {"service": ["nats://a", "nats://b"]}}'`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	return dir, string(credsBytes), token, string(seedBytes)
}

func TestAContextMeansWhatItDoesToTheNATSCLI(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins for op and nsc are shell scripts")
	}
	dir, creds, token, seed := secrets(t)
	for name, value := range map[string]string{"PATH": dir, "XDG_CONFIG_HOME": dir, "DIR": dir, "CREDS": creds, "JWT": token, "SEED": seed, "EMPTY": ""} {
		t.Setenv(name, value)
	}
	path := filepath.Join(dir, "nats", "context", "site.json")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))

	for text, works := range map[string]bool{
		`{}`: true,
		`{"url": "tls://a:1,tls://b:2", "jetstream_domain": "hub", "jetstream_api_prefix": "P", "inbox_prefix": "_I", "tls_first": true}`: true,
		`{"user": "u", "password": "pa$DIR:%zz", "token": "t\n", "creds": "$DIR/user.creds"}`:                                             true,
		`{"user": "u", "password": "http://not-a-reference"}`:                                                                             true,
		`{"user": "u", "password": "FILE://$DIR/word", "token": "data:text/plain;base64,c2VjcmV0Cg=="}`:                                   true,
		`{"user": "u", "password": "OP://vault/item/field", "token": "env://DIR"}`:                                                        true,
		`{"creds": "$DIR/user.creds", "nkey": "$DIR/user.nk"}`:                                                                            true,
		`{"creds": "file://${DIR}/user.creds"}`:                                                                                           true,
		`{"creds": "env://CREDS"}`:                                                                                                        true,
		`{"creds": "nsc://o/a/u"}`:                                                                                                        true,
		`{"nsc": "o/a/u"}`:                                                                                                                true,
		`{"nsc": "nsc://o/a/u", "url": "nats://own"}`:                                                                                     true,
		`{"nkey": "$DIR/user.nk", "user_jwt": "env://JWT"}`:                                                                               true,
		`{"nkey": "env://SEED"}`:                                                                                                          true,
		`{"user_jwt": "env://JWT", "user_seed": "env://SEED"}`:                                                                            true,
		`{"user_jwt": "env://JWT"}`:                                                                                                       true,
		`{"cert": "$DIR/cert.pem", "key": "file://$DIR/key.pem", "ca": "$DIR/cert.pem"}`:                                                  true,
		`{"cert": "$DIR/cert.pem"}`:                                                                                                       true,
		`{"socks_proxy": "socks5://127.0.0.1:1080"}`:                                                                                      true,

		`not JSON`:                                     false,
		`{"token": "env://EMPTY"}`:                     false,
		`{"token": "data:,plain"}`:                     false,
		`{"user": "u", "password": "op://locked"}`:     false,
		`{"creds": "vault://x"}`:                       false,
		`{"creds": "~/no/such.creds"}`:                 false,
		`{"nkey": "env://DIR"}`:                        false,
		`{"nsc": "o/a/nobody"}`:                        false,
		`{"ca": "env://DIR"}`:                          false,
		`{"cert": "env://DIR", "key": "$DIR/key.pem"}`: false,
		`{"windows_cert_store": "user", "windows_cert_match_by": "subject"}`: false,
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		want, err := asTheCLI(t, "site")
		require.Equal(t, works, err == nil, "%s: %v", text, err)
		for _, name := range []string{"site", path} {
			have, err := asLoaded(t, name)
			require.Equal(t, works, err == nil, "%s: %v", text, err)
			require.Equal(t, want, have, text)
		}
	}
	for name, want := range map[string]string{"other": "unknown context", "../context/site": "a name cannot have"} {
		_, err := clicontext.Load(name)
		require.ErrorContains(t, err, want)
	}
}

func asTheCLI(t *testing.T, name string) ([]any, error) {
	t.Helper()
	c, err := natscontext.New(name, true)
	if err != nil {
		return nil, err
	}
	options, err := c.NATSOptions()
	if err != nil {
		return nil, err
	}
	seen, err := outcome(t, options)
	if err != nil {
		return nil, err
	}
	return []any{c.ServerURL(), c.JSDomain(), c.JSAPIPrefix(), seen}, nil
}

func asLoaded(t *testing.T, name string) ([]any, error) {
	t.Helper()
	c, err := clicontext.Load(name)
	if err != nil {
		return nil, err
	}
	options, err := c.NATSOptions()
	if err != nil {
		return nil, err
	}
	seen, err := outcome(t, options)
	if err != nil {
		return nil, err
	}
	return []any{c.URL, c.Domain, c.APIPrefix, seen}, nil
}

// A newer jsm.go may add a setting, which must then be read here too, or be listed as of no use.
func TestEverySettingOfAContextIsKnown(t *testing.T) {
	theirs, err := natscontext.New("", false)
	require.NoError(t, err)
	keys := func(of any) []string {
		data, err := json.Marshal(of)
		require.NoError(t, err)
		var settings map[string]any
		require.NoError(t, json.Unmarshal(data, &settings))
		return slices.Collect(maps.Keys(settings))
	}
	unused := []string{"name", "description", "color_scheme", "jetstream_event_prefix", "windows_cert_match_by", "windows_cert_match", "windows_ca_certs_match"}
	require.Contains(t, keys(theirs), "url")
	require.Subset(t, append(keys(clicontext.Context{}), unused...), keys(theirs))
}

func TestTheBinaryLinksNoServer(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the go command")
	}
	list := exec.Command("go", "list", "-deps", "../../cmd/natslag")
	list.Env = append(os.Environ(), "GOOS=linux")
	out, err := list.Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "/internal/clicontext\n")
	for _, heavy := range []string{"github.com/nats-io/nats-server/", "github.com/expr-lang/"} {
		require.False(t, strings.Contains(string(out), heavy), "the binary links %s, which costs memory in every collector", heavy) //nolint:testifylint // The list is too long to print.
	}
}
