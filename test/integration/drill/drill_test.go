//go:build integration

// Package drill_test runs the commands of docs/failover.md, with the real nats CLI, on two clusters of three.
package drill_test

import (
	"context"
	"encoding/json"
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

type drill struct {
	*testbed.Estate
	t           *testing.T
	primary, dr *testbed.Client
	dir, page   string
	env         []string
	// published counts the messages that were acknowledged, and billed has the numbers that the consumer got.
	published int
	billed    []string
}

func newDrill(t *testing.T) *drill {
	t.Helper()
	page, err := os.ReadFile("../../../docs/failover.md")
	require.NoError(t, err)
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3, DRSize: 3})
	d := &drill{Estate: estate, t: t, primary: estate.Primary.Connect(t), dr: estate.DR.Connect(t), dir: t.TempDir(), page: string(page)}
	d.env = []string{"XDG_CONFIG_HOME=" + d.dir, "XDG_DATA_HOME=" + d.dir, "HOME=" + d.dir, "PATH=" + filepath.Dir(testbed.Build(t)) + ":" + testbed.Tool(t, "bin") + ":/usr/bin:/bin"}
	options := regexp.MustCompile("(?s)```toml\n(.*?)```").FindStringSubmatch(d.page)[1]
	require.NoError(t, os.WriteFile(filepath.Join(d.dir, "natslag.conf"), fmt.Appendf(nil, "[[inputs.nats_replication]]\nservers = [\"%s\"]\ncritical_after = \"2s\"\n%s",
		strings.Join(d.MonitorURLs(), `", "`), strings.Replace(options, "/var/lib/natslag", d.dir, 1)), 0o600))
	for _, site := range []*testbed.Site{d.Primary, d.DR} {
		d.shell(0, fmt.Sprintf("nats context add %s --server %s", site.Name, site.URL(site.User)))
	}
	d.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Replicas: 3})
	d.dr.Create(jetstream.StreamConfig{Name: "ORDERS-ARCHIVE", Mirror: d.Source("ORDERS"), Replicas: 3})
	d.shell(0, "nats --context primary consumer add ORDERS billing --pull --deliver all --defaults")
	d.publish(d.primary, 100)
	d.bill(d.primary, "ORDERS", 60)
	d.dr.WaitMessages("ORDERS-ARCHIVE", 100)
	return d
}

func (d *drill) shell(code int, script string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = d.dir, d.env
	result := watch.Finish(d.t, cmd)
	require.Equal(d.t, code, result.Code, "%s\n%s%s", script, result.Stdout, result.Stderr)
	return result.Stdout
}

// step gives the first commands under one of the page's headings.
func (d *drill) step(heading string) string {
	match := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(heading) + "\n.*?```sh\n(.*?)```").FindStringSubmatch(d.page)
	require.NotNil(d.t, match, heading)
	return match[1]
}

func (d *drill) publish(client *testbed.Client, count int) {
	for range count {
		d.published++
		client.Do("a publish", func(ctx context.Context) error {
			_, err := client.JS.Publish(ctx, "orders.new", fmt.Append(nil, d.published), jetstream.WithMsgID(fmt.Sprint(d.published)))
			return err
		})
	}
}

func (d *drill) bill(client *testbed.Client, stream string, count int) {
	consumer, err := client.JS.Consumer(d.t.Context(), stream, "billing")
	require.NoError(d.t, err)
	for range count {
		message, err := consumer.Next()
		require.NoError(d.t, err)
		require.NoError(d.t, message.DoubleAck(d.t.Context()))
		d.billed = append(d.billed, string(message.Data()))
	}
}

func numbers(from, to int) (all []string) {
	for n := from; n <= to; n++ {
		all = append(all, fmt.Sprint(n))
	}
	return all
}

// ready gives the consumer's resume point, and the least that would be lost.
func (d *drill) ready(code int, site string) (resume, lost int) {
	var answer struct {
		Streams []struct {
			Lost      int `json:"behind_at_least"`
			Consumers []struct {
				Resume int `json:"resume_seq"`
			}
		}
	}
	out := d.shell(code, "natslag ready --config natslag.conf --json --to "+site)
	require.NoError(d.t, json.Unmarshal([]byte(out), &answer))
	require.Len(d.t, answer.Streams, 1, out)
	require.Len(d.t, answer.Streams[0].Consumers, 1, out)
	return answer.Streams[0].Consumers[0].Resume, answer.Streams[0].Lost
}

func (d *drill) promote(names *strings.Replacer, resume int) {
	d.shell(0, names.Replace(d.step("3. Promote")))
	d.shell(0, fmt.Sprintf("RESUME=%d\n%s", resume, names.Replace(d.step("4. Make the consumers"))))
}

var (
	asWritten = strings.NewReplacer()
	swapped   = strings.NewReplacer("ORDERS-ARCHIVE", "ORDERS", "ORDERS", "ORDERS-ARCHIVE", "context primary", "context dr", "context dr", "context primary", "$JS.dr", "$JS.primary")
)

func (d *drill) planned(names *strings.Replacer, site string) {
	d.shell(0, names.Replace(d.step("1. Stop writes")+d.step("2. Wait for zero loss")))
	// The one warning is for the consumer that is yet to be made.
	resume, _ := d.ready(1, site)
	d.promote(names, resume)
}

func TestAPlannedFailoverAndBackLosesAndSkipsNothing(t *testing.T) {
	t.Parallel()
	d := newDrill(t)
	ready, verify, _ := strings.Cut(d.step("Rehearse"), "\n")
	assert.Contains(t, d.shell(1, ready), "has no consumer billing; it should resume at sequence 61")
	d.shell(0, verify)
	d.publish(d.primary, 50)

	d.planned(asWritten, "dr")
	d.publish(d.dr, 50)
	d.bill(d.dr, "ORDERS-ARCHIVE", 110)

	d.shell(0, d.step("Fail back"))
	d.publish(d.dr, 20)
	d.planned(swapped, "primary")
	d.publish(d.primary, 30)
	d.bill(d.primary, "ORDERS", 80)
	assert.Contains(t, d.shell(0, swapped.Replace(d.step("Fail back"))), "SAME: 1 of 1 link is the same, in 250 messages compared")
	assert.Equal(t, numbers(1, 250), d.billed)
}

func TestAnUnplannedFailoverStatesNoMoreThanTheTrueLoss(t *testing.T) {
	t.Parallel()
	for _, unseen := range []int{0, 25} {
		t.Run(fmt.Sprint(unseen, " after the last gather"), func(t *testing.T) {
			t.Parallel()
			d := newDrill(t)
			const gather = "natslag once --config natslag.conf"
			d.shell(0, gather)
			d.Each((*testbed.Proxy).Cut)
			d.publish(d.primary, 40)
			d.shell(0, gather)
			d.publish(d.primary, unseen)
			for _, server := range d.Primary.Servers {
				server.Kill()
			}

			assert.Regexp(t, `^NOT READY`, d.shell(2, d.step("Unplanned")))
			resume, lost := d.ready(2, "dr")
			truth := d.published - int(d.dr.Info("ORDERS-ARCHIVE").State.Msgs)
			assert.Equal(t, truth-unseen, lost)
			d.shell(0, gather)
			d.promote(asWritten, resume)
			lastLost := d.published
			d.publish(d.dr, 10)
			d.bill(d.dr, "ORDERS-ARCHIVE", 50)
			assert.Equal(t, append(numbers(1, 100), numbers(lastLost+1, lastLost+10)...), d.billed)
			assert.Contains(t, d.shell(0, "natslag report --config natslag.conf"), "left at least 40 messages")
		})
	}
}
