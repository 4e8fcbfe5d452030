package natslag_test

import (
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/configfile"
	"github.com/natslag/natslag/internal/report"
)

// terminal draws coloured text as a terminal would.
func terminal(text string) string {
	const lineHeight, margin, width = 19, 16, 880
	colours := map[string]string{"32": "#7ec97e", "36": "#6cc7d4", "33": "#e5c07b", "1;31": "#ff6b6b"}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14">`+"\n", width, len(lines)*lineHeight+2*margin)
	svg.WriteString(`<rect width="100%" height="100%" rx="6" fill="#1e2127"/>` + "\n")
	painted := regexp.MustCompile("\x1b\\[([\\d;]+)m(.*?)\x1b\\[0m")
	for i, line := range lines {
		line = painted.ReplaceAllStringFunc(html.EscapeString(line), func(span string) string {
			parts := painted.FindStringSubmatch(span)
			return fmt.Sprintf(`<tspan fill="%s">%s</tspan>`, colours[parts[1]], parts[2])
		})
		fmt.Fprintf(&svg, `<text x="%d" y="%d" fill="#d7dae0" xml:space="preserve">%s</text>`+"\n", margin, margin+14+i*lineHeight, line)
	}
	return svg.String() + "</svg>\n"
}

func TestTheReadmesPictureIsWhatReportPrints(t *testing.T) {
	const path = "docs/images/report.svg"
	config, _ := replay(t, "testdata/2.15.3/cut.json")
	var out strings.Builder
	out.WriteString("$ natslag report -s http://primary:8222 -s http://dr:8222 --critical-after 5s\n")
	synctest.Test(t, func(t *testing.T) {
		group, err := configfile.Parse([]byte(config), os.LookupEnv)
		require.NoError(t, err)
		require.NoError(t, group[0].Init())
		defer group.Stop()
		result, err := group.Assess(t.Context())
		require.NoError(t, err)
		require.NoError(t, report.Write(&out, result, report.Style{Colour: true}))
	})
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(terminal(out.String())), 0o600))
	}
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, terminal(out.String()), string(have), "run go test . -update")
}
