package settings_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/settings"
	"github.com/natslag/natslag/internal/snapshot"
)

func jsonNames[Config any]() (names []string) {
	for field := range reflect.TypeFor[Config]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func TestTheTablesHaveEverySettingOfTheServer(t *testing.T) {
	assert.ElementsMatch(t, jsonNames[server.StreamConfig](), slices.Collect(maps.Keys(settings.Stream)))
	assert.ElementsMatch(t, jsonNames[server.ConsumerConfig](), slices.Collect(maps.Keys(settings.Consumer)))
}

func parse(members string) settings.Values {
	return settings.Parse(snapshot.WholeConfig{Saved: "{" + members + "}"})
}

func assertValues(t *testing.T, members string, values settings.Values, why string) {
	t.Helper()
	text, err := json.Marshal(values)
	require.NoError(t, err)
	assert.JSONEq(t, "{"+members+"}", string(text), why)
}

func TestWhatAPromotedMirrorGets(t *testing.T) {
	for _, row := range []struct {
		why, origin, mirror, want string
		isBucket                  bool
	}{
		{
			why:    "the origin's behaviour, in the mirror's place",
			origin: `"name":"O","subjects":["o"],"allow_atomic":true,"num_replicas":3,"first_seq":5,"placement":{"cluster":"a"}`,
			mirror: `"name":"M","mirror_direct":true,"no_ack":true,"num_replicas":1`,
			want:   `"name":"M","subjects":["o"],"allow_atomic":true,"num_replicas":1`,
		},
		{why: "an origin that was stopped still gives its subjects", origin: `"subjects":["_RETIRED.o.>"]`, want: `"subjects":["o.>"]`},
		{why: "an archive is not trimmed", origin: `"max_age":5`, mirror: `"max_age":500`, want: `"max_age":500`},
		{why: "a bucket is", origin: `"max_age":5,"max_msgs_per_subject":1`, mirror: `"max_age":500`, want: `"max_age":5,"max_msgs_per_subject":1`, isBucket: true},
		{why: "what cannot be turned off stays on", mirror: `"deny_purge":true,"allow_msg_ttl":true`, want: `"deny_purge":true,"allow_msg_ttl":true`},
		{why: "the window must fit the mirror's age", origin: `"duplicate_window":120`, mirror: `"max_age":60`, want: `"max_age":60,"duplicate_window":60`},
		{why: "interest must wait for the consumers", origin: `"retention":"interest"`, mirror: `"retention":"limits"`, want: `"retention":"limits"`},
		{why: "a setting that is not known is not touched", origin: `"new":1`, mirror: `"newer":2`, want: `"newer":2`},
		{
			why:    "metadata is merged, without the server's own",
			origin: `"metadata":{"a":"origin","_nats.level":"2"}`, mirror: `"description":"dr","metadata":{"a":"mirror","b":"mirror"}`,
			want: `"description":"dr","metadata":{"a":"origin","b":"mirror"}`,
		},
	} {
		assertValues(t, row.want, settings.Promoted(parse(row.origin), parse(row.mirror), row.isBucket), row.why)
	}
}

func TestTheOtherSteps(t *testing.T) {
	origin := parse(`"name":"O","subjects":["o.>"],"retention":"interest","allow_msg_ttl":true,"allow_atomic":true`)
	stopped := `"name":"O","subjects":["_RETIRED.o.>"],"retention":"interest","allow_msg_ttl":true,"allow_atomic":true`
	assertValues(t, stopped, settings.Stopped(origin), "stopped")
	assertValues(t, stopped, settings.Stopped(parse(stopped)), "stopped twice")
	assertValues(t, `"name":"O","retention":"limits","allow_msg_ttl":true,"mirror":{"name":"M","external":{"api":"$JS.dr.API"}}`,
		settings.Reversed(origin, "M", "$JS.dr.API"), "reversed")

	consumer := parse(`"durable_name":"c","deliver_policy":"by_start_time","opt_start_time":"2020-01-01T00:00:00Z","num_replicas":3,"new":1`)
	assertValues(t, `"durable_name":"c","deliver_policy":"by_start_sequence","opt_start_seq":7,"num_replicas":3,"new":1`, settings.Resumed(consumer, 7, 3), "resumed")
	assertValues(t, `"durable_name":"c","deliver_policy":"all","new":1`, settings.Resumed(consumer, 0, 1), "on fewer replicas")
}
