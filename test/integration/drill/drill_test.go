//go:build integration

// Package drill_test runs the commands of docs/failover.md, and the script that they print, with the real nats CLI.
package drill_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

// odd is a name that would do harm if a shell or the CLI's templates took it for more than text.
const odd = "it's$(touch${IFS}harm){{Count}}`id`"

type drill struct {
	*testbed.Estate
	t           *testing.T
	primary, dr *testbed.Client
	dir, page   string
	env         []string
	// published counts the orders, and as many jobs. billed and worked have the numbers that their consumers got.
	published      int
	billed, worked []string
}

func newDrill(t *testing.T, estate *testbed.Estate) *drill {
	t.Helper()
	page, err := os.ReadFile("../../../docs/failover.md")
	require.NoError(t, err)
	d := &drill{Estate: estate, t: t, primary: estate.Primary.Connect(t), dr: estate.DR.Connect(t), dir: t.TempDir(), page: string(page)}
	d.env = []string{"XDG_CONFIG_HOME=" + d.dir, "XDG_DATA_HOME=" + d.dir, "HOME=" + d.dir, "PATH=" + filepath.Dir(testbed.Build(t)) + ":" + testbed.Tool(t, "bin") + ":/usr/bin:/bin"}
	options := regexp.MustCompile("(?s)```toml\n(.*?)```").FindStringSubmatch(d.page)[1]
	require.NoError(t, os.WriteFile(filepath.Join(d.dir, "natslag.conf"), fmt.Appendf(nil, "[[inputs.nats_replication]]\nservers = [\"%s\"]\ncritical_after = \"2s\"\n%s",
		strings.Join(d.MonitorURLs(), `", "`), strings.Replace(options, "/var/lib/natslag", d.dir, 1)), 0o600))
	for _, site := range []*testbed.Site{d.Primary, d.DR} {
		d.shell(0, fmt.Sprintf("nats context add %s --server %s", site.Name, site.URL(site.User)))
	}
	return d
}

// asOnThePage has a stream, a work queue, a bucket and an object store, with the copies that the page makes.
func asOnThePage(t *testing.T) *drill {
	t.Helper()
	d := newDrill(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3, DRSize: 3}))
	d.primary.Create(jetstream.StreamConfig{
		Name: "ORDERS", Subjects: []string{"orders.>"}, Replicas: 3, Description: odd + "\n" + odd,
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: "orders.old.*", Destination: "orders.new.{{wildcard(1)}}"},
	})
	d.primary.Create(jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs"}, Replicas: 3, Retention: jetstream.WorkQueuePolicy})
	d.shell(0, `
		nats --context primary consumer add ORDERS billing --pull --deliver all --defaults
		nats --context primary consumer add JOBS worker --pull --deliver all --defaults
		nats --context primary kv add config --replicas 3
		nats --context primary object add files --replicas 3`)
	d.shell(0, d.step("Build a copy that can take over", 0))
	d.store(d.primary, "first")
	d.publish(d.primary, 100)
	d.dr.WaitSequence("ORDERS-DR", 100)
	d.dr.WaitSequence("JOBS-DR", 100)
	d.consume(d.primary, "", 60)
	return d
}

func (d *drill) shell(code int, script string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = d.dir, d.env
	result := watch.Finish(d.t, cmd)
	require.Equal(d.t, code, result.Code, "%s\n%s%s", script, result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

// step gives one block of the commands under one of the page's headings.
func (d *drill) step(heading string, block int) string {
	_, section, found := strings.Cut(d.page, "# "+heading+"\n")
	require.True(d.t, found, heading)
	return regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)[block][1]
}

func (d *drill) publish(client *testbed.Client, count int) {
	for range count {
		d.published++
		for _, subject := range []string{"orders.new", "jobs"} {
			client.Do("a publish", func(ctx context.Context) error {
				_, err := client.JS.Publish(ctx, subject, fmt.Append(nil, d.published), jetstream.WithMsgID(fmt.Sprint(d.published)))
				return err
			})
		}
	}
}

// consume takes so many orders and jobs, from the streams whose names have the suffix.
func (d *drill) consume(client *testbed.Client, suffix string, count int) {
	d.billed = append(d.billed, d.take(client, "ORDERS"+suffix, "billing", count)...)
	d.worked = append(d.worked, d.take(client, "JOBS"+suffix, "worker", count)...)
}

func (d *drill) take(client *testbed.Client, stream, name string, count int) (got []string) {
	consumer, err := client.JS.Consumer(d.t.Context(), stream, name)
	require.NoError(d.t, err)
	for range count {
		message, err := consumer.Next()
		require.NoError(d.t, err)
		require.NoError(d.t, message.DoubleAck(d.t.Context()))
		got = append(got, string(message.Data()))
	}
	return got
}

func (d *drill) stores(client *testbed.Client) (jetstream.KeyValue, jetstream.ObjectStore) {
	bucket, err := client.JS.KeyValue(d.t.Context(), "config")
	require.NoError(d.t, err)
	files, err := client.JS.ObjectStore(d.t.Context(), "files")
	require.NoError(d.t, err)
	return bucket, files
}

func (d *drill) store(client *testbed.Client, value string) {
	bucket, files := d.stores(client)
	client.Do("storing", func(ctx context.Context) error {
		_, errKey := bucket.PutString(ctx, "key", value)
		_, errFile := files.PutString(ctx, "file", value)
		return errors.Join(errKey, errFile)
	})
}

func (d *drill) awaitStored(client *testbed.Client, value string) {
	bucket, files := d.stores(client)
	testbed.WaitFor(d.t, "the stores to have "+value, func() bool {
		entry, err := bucket.Get(d.t.Context(), "key")
		file, _ := files.GetString(d.t.Context(), "file")
		return err == nil && string(entry.Value()) == value && file == value
	})
}

func numbers(from, to int) (all []string) {
	for n := from; n <= to; n++ {
		all = append(all, fmt.Sprint(n))
	}
	return all
}

func TestAPlannedFailoverAndBackLosesAndSkipsNothing(t *testing.T) {
	t.Parallel()
	d := asOnThePage(t)
	assert.Contains(t, d.shell(0, d.step("Rehearse", 0)), "has no consumer billing; it should resume at sequence 61")
	d.publish(d.primary, 50)

	d.shell(0, d.step("Planned", 0))
	d.publish(d.dr, 50)
	d.consume(d.dr, "-DR", 100)
	d.shell(0, "sh failover.sh")
	d.consume(d.dr, "-DR", 10)
	d.awaitStored(d.dr, "first")
	d.store(d.dr, "second")
	assert.Equal(t, d.primary.Info("ORDERS").Config.SubjectTransform, d.dr.Info("ORDERS-DR").Config.SubjectTransform)
	assert.Equal(t, odd+"\n"+odd, d.dr.Info("ORDERS-DR").Config.Description)

	d.shell(0, d.step("Fail back", 0))
	d.shell(0, "sh failover.sh stop promote consumers reverse && cp failover.sh old.sh")
	d.publish(d.dr, 20)
	d.shell(0, strings.Replace(d.step("Planned", 0), "--to dr", "--to primary", 1))
	assert.Contains(t, d.shell(1, "sh old.sh reverse"), "is stopped, so it has not taken over")
	d.publish(d.primary, 30)
	d.consume(d.primary, "", 80)
	d.awaitStored(d.primary, "second")
	d.store(d.primary, "third")
	d.awaitStored(d.primary, "third")
	assert.Contains(t, d.shell(0, d.step("Fail back", 0)+d.step("Rehearse", 0)), "SAME")
	assert.Equal(t, numbers(1, 250), d.billed)
	assert.Equal(t, numbers(1, 250), d.worked)
	assert.NoFileExists(t, filepath.Join(d.dir, "harm"))
}

const gather = "natslag once --config natslag.conf"

func TestAnUnplannedFailoverStatesNoMoreThanTheTrueLoss(t *testing.T) {
	t.Parallel()
	d := asOnThePage(t)
	d.dr.WaitSequence("OBJ_files", d.primary.Info("OBJ_files").State.LastSeq)
	d.shell(0, gather)
	d.Each((*testbed.Proxy).Cut)
	d.publish(d.primary, 40)
	d.shell(0, gather)
	// No collector sees these.
	d.publish(d.primary, 25)
	for _, server := range d.Primary.Servers {
		server.Kill()
	}

	assert.Regexp(t, `^NOT READY(?s).*ORDERS-DR: would lose at least 40 messages`, d.shell(2, d.step("Unplanned", 0)))
	d.shell(0, gather)
	d.shell(0, d.step("Unplanned", 1))
	d.publish(d.dr, 10)
	d.consume(d.dr, "-DR", 50)
	d.awaitStored(d.dr, "first")
	assert.Equal(t, append(numbers(1, 100), numbers(166, 175)...), d.billed)
	assert.Equal(t, d.billed, d.worked)
	assert.Contains(t, d.shell(0, "natslag report --config natslag.conf"), "left at least 40 messages")
}

func TestTheScriptStopsBeforeItDoesHarm(t *testing.T) {
	t.Parallel()
	d := newDrill(t, testbed.NewLeafEstate(t, testbed.LeafSpec{}))
	d.primary.Create(jetstream.StreamConfig{Name: odd, Subjects: []string{"odd"}})
	d.dr.Create(jetstream.StreamConfig{Name: odd, Mirror: d.Source(odd)})
	d.primary.Do("a consumer", func(ctx context.Context) error {
		_, err := d.primary.JS.CreateConsumer(ctx, odd, jetstream.ConsumerConfig{Durable: odd})
		return err
	})
	d.shell(1, "natslag ready --config natslag.conf --to dr --script >failover.sh")

	assert.Contains(t, d.shell(1, "sh failover.sh stop revert"), "no phase called revert")
	assert.Contains(t, d.shell(1, "sh failover.sh reverse"), "is mirror, so it has not taken over")
	assert.Contains(t, d.shell(1, "sed \"s/='primary'/='dr'/\" failover.sh | sh"), "does not lead to the JetStream domain")
	assert.Equal(t, []string{"odd"}, d.primary.Info(odd).Config.Subjects)

	d.dr.Create(jetstream.StreamConfig{Name: "THIRD", Subjects: []string{"odd"}})
	assert.Contains(t, d.shell(1, "sh failover.sh"), "10065")
	assert.Zero(t, d.dr.Info(odd).State.Consumers)
	d.dr.Delete("THIRD")
	d.shell(0, "sh failover.sh")
	assert.Equal(t, 1, d.dr.Info(odd).State.Consumers)
	assert.NoFileExists(t, filepath.Join(d.dir, "harm"))
}

func TestADeadOriginInOneJetStreamGoesOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	d := newDrill(t, testbed.NewSupercluster(t, 1, 2, testbed.Spec{}))
	d.primary.Origin("ORDERS")
	d.dr.Create(jetstream.StreamConfig{Name: "ORDERS-DR", Mirror: d.Source("ORDERS")})
	d.primary.Publish("orders.new", 5)
	d.dr.WaitMessages("ORDERS-DR", 5)
	d.shell(0, gather)
	d.Primary.Servers[0].Kill()
	testbed.WaitFor(t, "a meta leader at dr", func() bool { return d.DR.Named(testbed.MetaLeader(t, d.DR.Servers...)) != nil })

	assert.Contains(t, d.shell(0, strings.TrimSpace(d.step("Unplanned", 0))+" || true"), "still holds its subjects")
	assert.Contains(t, d.shell(1, "sh failover.sh"), "10065")
	require.NotNil(t, d.dr.Info("ORDERS-DR").Config.Mirror)
	for range 2 {
		d.shell(0, "sh failover.sh discard promote consumers")
	}
	d.dr.Publish("orders.new", 1)
	d.dr.WaitMessages("ORDERS-DR", 6)
}
