package findings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListIsBounded(t *testing.T) {
	var list List
	list.Add("b", "a", "b")
	list.Addf("c %q, and why", strings.Repeat("x", 5000))
	lines := list.Lines()
	require.Equal(t, []string{"a", "b", `c "` + strings.Repeat("x", maxQuoteBytes) + `...", and why`}, lines)

	for i := range 100 {
		list.Add(fmt.Sprint(i, strings.Repeat("x", 5000)))
	}
	require.Len(t, list.Lines(), maxLines)
	require.Len(t, list.Lines()[0], maxLineBytes+len("..."))
}
