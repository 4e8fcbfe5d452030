package netdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// stateFile carries the roster over a restart. Without it, a restart while NATS is down would end
// every link's alarm, and the charts of a link deleted meanwhile would never be retired.
type stateFile struct {
	path string
	log  telegraf.Logger

	written []byte
	failing bool
}

// stateVersion changes with the file's meaning. Every later release must still load this one.
const stateVersion = 1

type savedState struct {
	Version int         `json:"version"`
	Items   []savedItem `json:"items"`
}

type savedItem struct {
	Kind     string            `json:"kind"`
	Tags     map[string]string `json:"tags"`
	Severity verdict.Severity  `json:"severity"`
	Detail   detail            `json:"detail"`
}

func (f *stateFile) load(into roster, now time.Time) {
	if f.path == "" {
		return
	}
	saved, err := f.read()
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.log.Warnf("starting without the last run's alarms: %s: %v", f.path, err)
		}
		return
	}
	for _, old := range saved {
		at := slices.IndexFunc(pointKinds, func(k *kind) bool { return k.name == old.Kind })
		if at < 0 || old.Severity < verdict.OK || old.Severity > verdict.Critical {
			continue
		}
		var tags []metrics.Tag
		for _, name := range pointKinds[at].measurement.Tags {
			if value := old.Tags[name]; value != "" {
				tags = append(tags, metrics.Tag{Name: name, Value: value})
			}
		}
		it := into.find(pointKinds[at], tags)
		it.severity, it.inheritedAt, it.seenAt = old.Severity, now, now
		it.wanted = min(max(it.wanted, old.Detail), allCharts)
	}
}

func (f *stateFile) read() ([]savedItem, error) {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	var saved savedState
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Version != stateVersion {
		return nil, fmt.Errorf("it has version %d, and this natslag reads version %d", saved.Version, stateVersion)
	}
	return saved.Items, nil
}

// save writes only when something has changed.
func (f *stateFile) save(items []*item) {
	if f.path == "" {
		return
	}
	var saved []savedItem
	for _, it := range items {
		if it.wanted == noCharts && it.severity == verdict.OK {
			continue
		}
		tags := make(map[string]string, len(it.point.Tags))
		for _, tag := range it.point.Tags {
			tags[tag.Name] = tag.Value
		}
		saved = append(saved, savedItem{it.kind.name, tags, it.severity, it.wanted})
	}
	data, err := json.Marshal(savedState{stateVersion, saved})
	if err == nil && !bytes.Equal(data, f.written) {
		err = replaceFile(f.path, data)
	}
	if err == nil {
		f.written = data
	} else if !f.failing {
		f.log.Warnf("alarms will not outlast a restart: %v", err)
	}
	f.failing = err != nil
}

// replaceFile leaves the old content whole if the plugin is killed meanwhile.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
