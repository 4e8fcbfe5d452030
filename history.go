package natslag

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/statefile"
	"github.com/natslag/natslag/internal/verdict"
)

var _ telegraf.StatefulPlugin = (*Collector)(nil)

// OnlyReadState makes the collector load state_file and never write it. Call it before Init.
func (c *Collector) OnlyReadState() { c.onlyReadState = true }

// RequireState is OnlyReadState for a file that was asked for by name. It is then a fault if the file
// does not exist, or is about other sites.
func (c *Collector) RequireState() { c.onlyReadState, c.stateRequired = true, true }

// stateFile is one file, and the blocks that name it.
type stateFile struct {
	*statefile.Keeper
	blocks        Group
	untakenLogged sync.Once
}

// openStateFiles offers each block all that its file holds, since a block's place in the config says nothing of its sites.
func (g Group) openStateFiles() {
	for path, blocks := range g.byStatePath() {
		if path == "" {
			continue
		}
		file := &stateFile{Keeper: statefile.NewKeeper(blocks[0].StateFile, blocks[0].onlyReadState, blocks.history), blocks: blocks}
		histories := file.Load()
		for _, c := range blocks {
			c.stateFile = file
			c.resume(histories)
		}
	}
}

func (c *Collector) resume(histories []*record.History) {
	if len(histories) == 0 {
		return
	}
	earlier := statefile.Continue(histories, c.reader.TargetNames())
	c.reader.Resume(earlier.Clock, earlier.Streams)
	c.judge.Resume(histories)
	c.resumed = true
}

// history gives all that the blocks remember, and the saved histories that none of them has taken.
func (g Group) history() *statefile.Content {
	content := statefile.NewContent(time.Now())
	untaken := g.untaken(func(c *Collector) {
		clock := c.reader.Timekeeping()
		content.Add(c.judge.Save(clock), time.Duration(clock.Wall.UnixNano()-int64(clock.Now)))
	})
	for _, h := range untaken {
		content.Add(h.All, 0)
	}
	return content
}

// TakeOver stops the blocks of an earlier config, and goes on from their history. It comes after Init, and before the first gather.
func (g Group) TakeOver(old Group) {
	old.Stop()
	before := old.byStatePath()
	for path, blocks := range g.byStatePath() {
		// The blocks that had this file also have the histories in it that none of them took.
		from := before[path]
		var inOwnFile []*record.History
		if from == nil {
			from, inOwnFile = old, blocks[0].judge.Untaken()
		}
		histories, err := from.history().Histories()
		if err != nil && blocks[0].Log != nil {
			blocks[0].Log.Warnf("cannot carry the history over: %v", err)
		}
		for _, c := range blocks {
			c.resume(slices.Concat(histories, inOwnFile))
		}
	}
}

// byStatePath groups the blocks that name one file, however they spell it. Those with none are under "".
func (g Group) byStatePath() map[string]Group {
	byPath := map[string]Group{}
	for _, c := range g {
		var path string
		if c.StateFile != "" {
			path = statefile.Resolve(c.StateFile)
		}
		byPath[path] = append(byPath[path], c)
	}
	return byPath
}

// untaken gives the saved histories that no block has taken or forgotten. It visits each block between two of its gathers.
func (g Group) untaken(visit func(*Collector)) (histories []*record.History) {
	for i, c := range g {
		c.gathering.Lock()
		visit(c)
		left := c.judge.Untaken()
		c.gathering.Unlock()
		if i == 0 {
			histories = left
		}
		histories = slices.DeleteFunc(histories, func(h *record.History) bool { return !slices.Contains(left, h) })
	}
	return histories
}

// stateProblems is empty but for the first block that names a file, so that each is said once.
func (c *Collector) stateProblems() []string {
	if c.stateFile == nil || c.stateFile.blocks[0] != c {
		return nil
	}
	return c.stateFile.Problems()
}

// logUntaken says after the first gather which sites' links are no longer reported.
func (c *Collector) logUntaken() {
	if c.stateFile == nil || c.Log == nil {
		return
	}
	c.stateFile.untakenLogged.Do(func() {
		for _, h := range c.stateFile.blocks.untaken(func(*Collector) {}) {
			if len(h.Streams()) > 0 {
				c.Log.Infof("keeping the history of %s for a day, and not reporting it: no target is left that showed its site", h.Site.Live().Name())
			}
		}
	})
}

// noteMissingHistory says in the result why a command that only reads lacks the history that it was told to use, if it does.
func (g Group) noteMissingHistory(result *verdict.Assessment) {
	for _, c := range g {
		if c.stateFile == nil || !c.onlyReadState {
			continue
		}
		why, absent := c.stateFile.Unread()
		switch {
		case absent && !c.stateRequired:
			// A config may name a file that no collector has written yet.
		case why != "":
			result.HistoryMissing = why
			return
		case c.stateRequired && !result.HistoryAge.Known:
			result.HistoryMissing = fmt.Sprintf("the state file %s has no history of the sites that these targets show", c.StateFile)
			result.Notes = append(result.Notes, result.HistoryMissing)
			return
		}
	}
}

// GetState gives the history, for the `statefile` of a Telegraf that has the plugin compiled in.
func (c *Collector) GetState() any {
	if c.reader == nil {
		return []byte(nil)
	}
	data, err := Group{c}.history().Bytes()
	if err != nil && c.Log != nil {
		c.Log.Warnf("cannot save history: %v", err)
	}
	return data
}

// SetState takes what GetState gave. state_file comes first, since it is also saved while the collector runs.
func (c *Collector) SetState(saved any) error {
	data, is := saved.([]byte)
	switch {
	case !is:
		return errors.New("the state is not from GetState")
	case c.reader == nil:
		return errNotInitialised
	case c.resumed || len(data) == 0:
		return nil
	}
	// An error would keep Telegraf from starting.
	histories, err := statefile.Decode(data)
	if err != nil && c.Log != nil {
		c.Log.Warnf("cannot read Telegraf's statefile: %v; starting without history", err)
	}
	c.resume(histories)
	return nil
}
