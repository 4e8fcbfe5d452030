package execd_test

import (
	"encoding/hex"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/influxdata/telegraf"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/plugins/execd"
)

// named emits one link with that name.
type named string

func (n named) Gather(acc telegraf.Accumulator) error {
	acc.AddFields(metrics.Link.Name, map[string]any{"lag": int64(1)}, map[string]string{"stream": metrics.TagValue(string(n)), "kind": "mirror"}, time.Unix(1, 0))
	return nil
}

func TestOneGatherForEachLine(t *testing.T) {
	for prompts, gathers := range map[string]int{"": 0, "\n": 1, "\r\n\n\n": 3, "no newline": 1, strings.Repeat("x", 10_000) + "\n": 1} {
		var out strings.Builder
		require.NoError(t, execd.Run(t.Context(), named("A"), strings.NewReader(prompts), &out, logging.New(io.Discard)))
		require.Equal(t, strings.Repeat("nats_replication_link,kind=mirror,stream=A lag=1i 1000000000\n", gathers), out.String())
	}
}

func TestAFailedWriteEndsTheRun(t *testing.T) {
	reader, writer := io.Pipe()
	full := errors.New("disk full")
	reader.CloseWithError(full)
	require.ErrorIs(t, execd.Run(t.Context(), named("A"), strings.NewReader("\n\n"), writer, logging.New(io.Discard)), full)
}

// decoded undoes the percent-encoding, as docs/metrics.md describes it.
func decoded(tag string) string {
	return regexp.MustCompile(`%([01][0-9A-F]|25|5C|7F|[89A-F][0-9A-F])`).ReplaceAllStringFunc(tag, func(code string) string {
		b, _ := hex.DecodeString(code[1:])
		return string(b)
	})
}

func FuzzAnyNameSurvivesLineProtocol(f *testing.F) {
	for _, seed := range []string{"a,b=c d", `"q'`, "注文", `end\`, `a\,b`, "a\nnats_replication_gather links=0i", "a%0Ab", "50%", "%5C", "\xff\x00", "\u2028\u00a0", "#"} {
		f.Add(seed, "a\nb")
	}
	f.Fuzz(func(t *testing.T, name, other string) {
		if name == "" {
			return
		}
		var out, log strings.Builder
		require.NoError(t, execd.Run(t.Context(), named(name), strings.NewReader("\n"), &out, logging.New(&log)))
		require.Empty(t, log.String())
		require.Equal(t, 1, strings.Count(out.String(), "\n"))
		tag := watch.ParseLines(t, out.String()).One(t, "link", "kind=mirror").Tags["stream"]
		require.Equal(t, name, decoded(tag))
		require.Equal(t, name == other, tag == metrics.TagValue(other), "two names became one")
		if !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || r == '\\' || r == '%' || r == utf8.RuneError }) {
			require.Equal(t, name, tag)
		}
	})
}

func TestAMinuteWithoutAPromptNamesTheSetting(t *testing.T) {
	for prompts, warnings := range map[string]int{"": 1, "\n": 0} {
		synctest.Test(t, func(t *testing.T) {
			silent, end := io.Pipe()
			time.AfterFunc(time.Hour, func() { end.Close() })
			var log testbed.Output
			require.NoError(t, execd.Run(t.Context(), named("A"), io.MultiReader(strings.NewReader(prompts), silent), io.Discard, logging.New(&log)))
			require.Equal(t, warnings, strings.Count(log.String(), `signal = "STDIN"`))
		})
	}
}
