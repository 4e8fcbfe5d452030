package natslag

import (
	"errors"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/statefile"
)

var _ telegraf.StatefulPlugin = (*Collector)(nil)

// OnlyReadState makes the collector load state_file and never write it. Call it before Init.
func (c *Collector) OnlyReadState() { c.onlyReadState = true }

func (c *Collector) openStateFile() {
	if c.StateFile == "" {
		return
	}
	c.keeper = statefile.NewKeeper(c.StateFile, c.onlyReadState, c.encodeState)
	if state := c.keeper.Load(); state != nil {
		c.resume(state)
	}
}

func (c *Collector) resume(state *statefile.State) {
	c.reader.Resume(state.Clock, state.History.StreamNames())
	c.judge.Resume(state.History)
	c.resumed = true
}

func (c *Collector) encodeState() ([]byte, error) {
	c.gathering.Lock()
	defer c.gathering.Unlock()
	return statefile.Encode(&statefile.State{Clock: c.reader.Timekeeping(), History: c.judge.History()})
}

// GetState gives the history, for the `statefile` of a Telegraf that has the plugin compiled in.
func (c *Collector) GetState() any {
	if c.reader == nil {
		return []byte(nil)
	}
	data, err := c.encodeState()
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
	if state, err := statefile.Decode(data); err == nil {
		c.resume(state)
	} else if c.Log != nil {
		c.Log.Warnf("going without history, for want of Telegraf's statefile: %v", err)
	}
	return nil
}
