package failover_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

func TestThePlanOutlivesTheSiteWithoutItsFreeText(t *testing.T) {
	t.Parallel()
	for name, targets := range map[string]func(*scene) []string{"ports": (*scene).ports, "users": (*scene).users} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const secret = "pasted-token"
			s, notes := leafScene(t), map[string]string{"key": secret}
			s.origin(config{Name: "ORDERS", Description: secret, Metadata: notes, RePublish: &jetstream.RePublish{Source: ">", Destination: "feed.>"}}, 5)
			s.mirror("ORDERS", config{})
			s.primary.Do("a consumer", func(ctx context.Context) error {
				_, err := s.primary.JS.CreateConsumer(ctx, "ORDERS", jetstream.ConsumerConfig{Durable: "billing", MaxDeliver: 7, Description: secret, Metadata: notes})
				return err
			})
			planned := func(more ...string) string {
				var answer struct{ Plan json.RawMessage }
				result := run(t, toDR, args("--json"), more)
				require.NoError(t, json.Unmarshal([]byte(result.Stdout), &answer), result.Stderr)
				return strings.Join(strings.Fields(string(answer.Plan)), "")
			}
			assert.Contains(t, planned(targets(s)...), secret)

			state := filepath.Join(t.TempDir(), "state")
			urls := slices.DeleteFunc(targets(s), func(arg string) bool { return arg == "-s" })
			conf := testbed.WriteFile(t, "natslag.conf", fmt.Sprintf(
				"[[inputs.nats_replication]]\nservers = [%q, %q]\nconsumer_interval = \"1m\"\nstate_file = %q\ntimeout = \"3s\"\n", urls[0], urls[1], state))
			require.Zero(t, run(t, args("once", "--config", conf)).Code)
			s.Primary.Servers[0].Kill()

			// A plan from the file has all that the file has of a config.
			fromFile := planned("--config", conf)
			assert.Contains(t, fromFile, `"republish":{"dest":"feed.>"`)
			assert.Contains(t, fromFile, `"max_deliver":7`)
			assert.NotContains(t, fromFile, secret)
		})
	}
}
