package configfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/natslag/natslag"
)

const header = "[[inputs.nats_replication]]\n"

func environment(name string) (string, bool) {
	value, set := map[string]string{"HOST": "hub", "QUOTED": `a"b\c${HOST}`, "EMPTY": "", "YES": "true"}[name]
	return value, set
}

func password(t *testing.T, site *natslag.Site) string {
	t.Helper()
	buffer, err := site.Password.Get()
	require.NoError(t, err)
	defer buffer.Destroy()
	return buffer.String()
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	plain := header + "# password = \"${UNSET}\"\nservers = [\n  \"http://${HOST}:8222\", # or ${UNSET}\n]\ntimeout = \"3s\"\nprobe_messages = true\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":  plain,
		"BOM":    "\ufeff" + plain,
		"CRLF":   strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16": utf16,
		"terse":  "[inputs.nats_replication]\nservers = 'http://hub:8222'\ntimeout = 3\nprobe_messages = ${YES}",
	} {
		group, err := Parse([]byte(text), environment)
		require.NoError(t, err, name)
		require.Equal(t, natslag.Strings{"http://hub:8222"}, group[0].Servers, name)
		require.Equal(t, config.Duration(3*time.Second), group[0].Timeout, name)
		require.True(t, group[0].ProbeMessages, name)
	}
}

func TestOnlyBracedVariablesExpand(t *testing.T) {
	for typed, want := range map[string]string{
		"$JS.hub.API": "$JS.hub.API", "$G": "$G", "pa$sword": "pa$sword", "$$HOST$": "$$HOST$", "${": "${", "${1}": "${1}",
		"${QUOTED}": `a"b\c${HOST}`, "${EMPTY}": "", "${EMPTY:-x}": "x", "${UNSET:-a:-b}": "a:-b", "${HOST:-x}-${HOST}": "hub-hub",
	} {
		group, err := Parse([]byte(header+"password = '"+typed+"'"), environment)
		require.NoError(t, err, typed)
		require.Equal(t, want, password(t, &group[0].Site), typed)
	}
}

func TestMistakesNameTheKeyAndNoSecret(t *testing.T) {
	const site = "[[inputs.nats_replication.site]]\n"
	for text, want := range map[string]string{
		"server = 'x'":                          `unknown key "server"; did you mean "servers"?`,
		"interval = '5s'":                       "[[inputs.execd]]",
		site + "timeout = '1s'":                 `site: table 1: unknown key "timeout"`,
		"timeout = '5 parsecs'":                 `timeout: "5 parsecs" is not a duration`,
		"timeout = '0s'":                        "timeout must be above 0",
		"warning_after = '-1m'":                 "warning_after must be above 0",
		"rpo_budget = '1e300'":                  "rpo_budget",
		"password = '${UNSET}'":                 "password: the environment variable UNSET is not set",
		"password = hunter2":                    "line 2, at password: not valid TOML",
		"password = \"hunter2":                  "line 2",
		"```toml":                               "line 2: not valid TOML: invalid character at start of key: U+0060 '`'",
		"timeout =\u00a0'5s'":                   "U+00A0",
		"password = 12345":                      "password: it must be a string",
		"password = ['hunter2']":                "password: it must be a single value",
		"probe_messages = 'perhaps'":            "probe_messages: it must be true or false",
		"on_unverified = 'fine'":                `on_unverified must be "unknown" or "ok"`,
		"tls_cert = 'a.pem'":                    "tls_cert is set without tls_key",
		"credentials = 'absent.creds'":          "credentials: open absent.creds",
		"credentials = '-----BEGIN hunter2'":    "credentials: it must be the path of a file",
		"servers = 'ftp://u:hunter2@h'":         "servers: entry 1: the scheme must be",
		"servers = 'nats://u:hunter2'":          "servers: entry 1: it has no valid host and port",
		"servers = 'nats://a,http://b'":         "it mixes monitoring and client URLs",
		"stream_include = '[a'":                 "stream_include: bad glob",
		site + "token = 'hunter2'":              "site 1: servers: a site needs servers",
		"[[inputs.nats_replication.origin]]":    "origin 1: set origin_account",
		"[[outputs.file]]":                      `unknown key "outputs"`,
		header + "nonsense = 1":                 `block 2: unknown key "nonsense"`,
		"jetstream_domain='a'\napi_prefix='b'":  "not both",
		"jetstream_domain = '$JS.hub.API'":      "jetstream_domain must be a single word",
		strings.Repeat("a.", 20_000) + "a = 1":  `unknown key "a"`,
		"x = " + strings.Repeat("[", 500_000):   "nested more than the maximum",
		"['" + strings.Repeat("a", 300) + "']":  `unknown key "aaa`,
		"timeout = 1\ntimeout = 2":              "line 3, at timeout: not valid TOML: key timeout is already defined",
		"password = 12e345678":                  "line 2, at password: not valid TOML",
		"password = 345678hunter2":              "line 2, at password: not valid TOML",
		"password = 345678345678345678345678":   "line 2, at password: not valid TOML",
		"password = [\n'hunter2',\n":            "not valid TOML",
		strings.Repeat("#\n", 600_000):          "larger than 1 MiB",
		"max_reply_size = 'huge'":               "max_reply_size",
		"context = 'no-such-context-for-tests'": `context "no-such-context-for-tests"`,
	} {
		group, err := Parse([]byte(header+text), environment)
		if err == nil {
			err = group[0].Init()
		}
		require.ErrorContains(t, err, want, text)
		require.NotContains(t, err.Error(), "hunter", text)
		require.NotContains(t, err.Error(), "345678", text)
	}
	_, err := Parse([]byte("# nothing\n"), environment)
	require.ErrorContains(t, err, "there is no [[inputs.nats_replication]] block")
}

func TestPathsAreLookedForBesideTheFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "natslag.conf")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "edge.creds"), nil, 0o600))
	require.NoError(t, os.WriteFile(path, []byte(header+"tls_ca = 'ca.pem'\n[[inputs.nats_replication.site]]\ncredentials = 'edge.creds'"), 0o600))
	group, err := Load(path)
	require.NoError(t, err)
	require.Equal(t, filepath.Join(folder, "edge.creds"), group[0].Sites[0].Credentials)
	require.Equal(t, "ca.pem", group[0].TLSCA)
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"${HOST}", "a${UNSET:-${HOST}}", "$JS.$G", "${${HOST}}", "${HOST", "${QUOTED}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if expanded, err := expand(text, environment); !strings.Contains(text, "${") {
			require.NoError(t, err)
			require.Equal(t, text, expanded)
		}
		// Whatever a variable holds arrives whole, and sets nothing else.
		group, err := Parse([]byte(header+`account = "${V}"`), func(string) (string, bool) { return text, true })
		require.NoError(t, err)
		require.Equal(t, text, group[0].Account)
		require.Empty(t, group[0].Servers)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(natslag.New().SampleConfig())
	f.Add(header + "site = [1]\nservers = [[]]")
	f.Add("inputs = 1")
	f.Add(header + "[inputs.nats_replication.override]\nlag_critical = 1.5")
	f.Fuzz(func(t *testing.T, text string) {
		group, err := Parse([]byte(text), environment)
		require.NotEqual(t, err == nil, len(group) == 0)
	})
}
