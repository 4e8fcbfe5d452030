package netdata

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/verdict"
)

func ask(t *testing.T, line string, result *verdict.Assessment) (reply map[string]any) {
	t.Helper()
	_, body, _ := strings.Cut(string(functionResult(callOf(line), result, 5*time.Second)), "\n")
	body, ended := strings.CutSuffix(body, "\nFUNCTION_RESULT_END\n")
	require.True(t, ended)
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	return reply
}

func TestTheFunctionAnswersAsNetdata2Expects(t *testing.T) {
	link := judged("A", ok)
	link.Key.Copy.Domain, link.OriginDomain, link.Risks = "hub", "shop1", []verdict.Risk{{Cause: verdict.StorageLow}}
	gathered := &verdict.Assessment{Links: []verdict.Verdict{link}}

	for _, result := range []*verdict.Assessment{nil, gathered} {
		info := ask(t, `FUNCTION 7 10 "nats-replication info after:-60" "0x7" "user=me"`, result)
		assert.Subset(t, info, map[string]any{"status": 200.0, "v": 3.0, "type": "table", "accepted_params": []any{}, "required_params": []any{}})
		assert.NotContains(t, info, "data")
	}

	const table = `FUNCTION 7 10 "nats-replication" "0x7" "user= info "`
	rows := ask(t, table, gathered)["data"]
	require.Len(t, rows, 1)
	assert.Subset(t, rows.([]any)[0], []any{"A", "hub, shop1", "storage_low"})

	const why = "natslag has no current gather"
	assert.Equal(t, map[string]any{"status": 503.0, "error_message": why, "errorMessage": why}, ask(t, table, nil))
}
