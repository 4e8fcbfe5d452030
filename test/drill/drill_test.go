// Package drill_test proves `ready` by doing what it says. It builds estates from seeds, fails each over and back
// by the plan, and sets what the applications then can do against what `ready` foretold.
package drill_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

var (
	estateCount = flag.Int("estates", 32, "how many estates to fail over")
	firstSeed   = flag.Uint64("seed", 1, "the first estate's seed")
	clusters    = flag.Bool("clusters", false, "give half of the estates sites of several servers")
	describeAll = flag.Bool("describe", false, "log what failed in each estate")
	released    = flag.String("released", "", "an earlier natslag `binary`, to judge on twins of the estates")
)

func TestMain(m *testing.M) { watch.Main(m) }

func TestReadyForetellsWhatAFailoverDoes(t *testing.T) {
	testbed.SkipIfShort(t)
	type topology struct {
		name  string
		start func(*testing.T, int) *world
		size  int
	}
	topologies := []topology{{"domains", twoDomains, 1}, {"supercluster", supercluster, 1}}
	if *clusters {
		topologies = append(topologies, topology{"domains of 3", twoDomains, 3}, topology{"supercluster of 5", supercluster, 2})
	}
	var scores scoreboard
	t.Cleanup(func() { t.Logf("nats-server %s\n%s", testbed.Version(t), &scores) })
	seed, perWorld := *firstSeed, uint64(*estateCount/(2*len(topologies)))
	for _, topology := range topologies {
		for _, how := range []string{"planned", "unplanned"} {
			first := seed
			seed += perWorld
			t.Run(topology.name+"/"+how, func(t *testing.T) {
				t.Parallel()
				d := &drill{t: t, world: topology.start(t, topology.size), scores: &scores}
				for seed := first; seed < first+perWorld; seed++ {
					d.estates = append(d.estates, newEstate(d.world, seed, false))
					if *released != "" {
						d.estates = append(d.estates, newEstate(d.world, seed, true))
					}
				}
				d.run(how == "planned")
			})
		}
	}
}

// drill fails over all the estates of one world at once.
type drill struct {
	*world
	t       *testing.T
	estates []*estate
	scores  *scoreboard
	// stateDir is set from when a collector runs until the primary is back.
	stateDir string
}

// answers has one from each natslag, by whether it is the released one.
type answers map[bool]*answer

func (d *drill) run(planned bool) {
	d.each((*estate).build)
	rehearsal := d.ready(d.dr)
	plans := rehearsal
	if !planned {
		d.stateDir = d.t.TempDir()
		d.collect()
		if !d.oneJetStream() {
			for _, proxy := range d.proxies {
				proxy.Cut()
			}
			d.each((*estate).workAlone)
			d.collect()
		}
		d.losePrimary(d.t)
		plans = d.ready(d.dr)
	}
	d.each(func(e *estate) { e.failOver(plans[e.released], planned) })
	d.score("out", rehearsal)
	if len(d.estates) == 0 {
		return
	}

	if !planned {
		d.restorePrimary(d.t)
		d.stateDir = ""
	}
	d.each(func(e *estate) {
		e.reverse(plans[e.released])
		if len(e.failures) == 0 {
			e.work()
		}
	})
	back := d.ready(d.primary)
	d.each(func(e *estate) { e.failOver(back[e.released], true) })
	d.score("back", back)
}

func (d *drill) each(do func(*estate)) {
	var group sync.WaitGroup
	var broken atomic.Bool
	for _, e := range d.estates {
		group.Go(func() {
			defer func() {
				switch cause := recover().(type) {
				case nil:
				case brokenDrill:
					d.t.Error(cause)
					broken.Store(true)
				default:
					panic(cause)
				}
			}()
			do(e)
		})
	}
	group.Wait()
	if broken.Load() {
		d.t.FailNow()
	}
}

// command runs one natslag on the monitoring ports of every server.
func (d *drill) command(isReleased bool, args ...string) watch.Result {
	config := fmt.Sprintf("[[inputs.nats_replication]]\nservers = [\"%s\"]\nconsumer_interval = \"1m\"\ntimeout = \"30s\"\n",
		strings.Join(d.monitorURLs(), `", "`))
	if d.stateDir != "" {
		args = append(args, "--state-file", filepath.Join(d.stateDir, fmt.Sprint("state-", isReleased)))
	}
	cmd := watch.Command(d.t, append(args, "--config", testbed.WriteFile(d.t, "natslag.conf", config))...)
	if isReleased {
		cmd = exec.CommandContext(d.t.Context(), *released, cmd.Args[1:]...)
	}
	return watch.Finish(d.t, cmd)
}

func (d *drill) originsBy() map[bool][]string {
	origins := map[bool][]string{}
	for _, e := range d.estates {
		origins[e.released] = append(origins[e.released], e.streamName)
	}
	return origins
}

func (d *drill) collect() {
	for isReleased := range d.originsBy() {
		result := d.command(isReleased, "once")
		require.Zero(d.t, result.Code, result.Stderr)
	}
}

func (d *drill) ready(to *site) answers {
	all := answers{}
	for isReleased, origins := range d.originsBy() {
		result := d.command(isReleased, "ready", "--json", "--to", to.Name, "--stream", strings.Join(origins, ","))
		all[isReleased] = &answer{}
		require.NoError(d.t, json.Unmarshal([]byte(result.Stdout), all[isReleased]), result.Stderr)
	}
	return all
}

// score judges the failover that has just been made, and keeps the estates that came through it.
func (d *drill) score(leg string, foretold answers) {
	for _, e := range d.estates {
		findings := foretold[e.released].about(e.copyName)
		outcome, why := judge(findings, e.failures)
		d.scores.add(e.released, leg, outcome)
		if *describeAll {
			d.t.Logf("%v, %s: %s %s", e, leg, outcome, describe(e.failures))
		}
		if !e.released {
			assert.False(d.t, outcome.isWrong(), "%v, on the way %s: %s: %s\nfindings: %+v", e, leg, outcome, why, findings)
		}
	}
	d.estates = slices.DeleteFunc(d.estates, func(e *estate) bool { return len(e.failures) > 0 })
}
