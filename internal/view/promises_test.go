package view_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/view"
)

// watcher is one collector's run over a world.
type watcher struct {
	*world
	memory view.Memory
	// everRead and justRead have the servers that some target has shown.
	everRead, justRead map[*server]bool
	// occasions counts how often each promise had something to check.
	occasions map[string]int
}

func TestPromisesHoldInRandomEstates(t *testing.T) {
	t.Parallel()
	occasions := map[string]int{}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := &watcher{world: newWorld(random), everRead: map[*server]bool{}, occasions: occasions}
		for range 50 {
			snap := w.gather()
			if broken := cmp.Or(w.hidesNothing(snap), w.inventsNothing(snap), w.doubtsNoWholeView(snap)); broken != nil {
				t.Fatalf("seed %d: %v\ntargets: %+v\n%s", seed, broken, snap.Targets, strings.Join(w.story, "\n"))
			}
			w.change(random, w.justRead)
		}
	}
	for _, occasion := range []string{"complete", "accounted for", "whole", "whole across a cut", "whole after a rename", "whole just after a restart"} {
		require.Greater(t, occasions[occasion], 100, occasion)
	}
}

func (w *watcher) gather() (snap *snapshot.Snapshot) {
	snap, w.memory = w.memory.Next(w.readings(), w.now, view.Options{})
	w.justRead = map[*server]bool{}
	for _, t := range w.targets {
		for _, s := range w.shows(t) {
			w.everRead[s], w.justRead[s] = true, true
		}
	}
	return snap
}

// hidesNothing holds that a view which passes for complete has every stream. One whose gaps are all
// accounted for has each missing stream in Unloaded, or in a JetStream that is short of servers.
func (w *watcher) hidesNothing(snap *snapshot.Snapshot) error {
	if slices.ContainsFunc(snap.Targets, func(t snapshot.Target) bool { return !t.Complete && !t.Accounted }) {
		return nil
	}
	complete := !slices.ContainsFunc(snap.Targets, func(t snapshot.Target) bool { return !t.Complete })
	w.occasions[map[bool]string{true: "complete", false: "accounted for"}[complete]]++
	hubInView := slices.ContainsFunc(w.servers, func(s *server) bool { return s.cluster != "" && w.justRead[s] })
	for _, s := range w.servers {
		inHub := s.cluster != "" && hubInView
		if !w.everRead[s] && !inHub {
			// Nothing has told of this server.
			continue
		}
		for _, one := range s.streams {
			if snap.Streams.Find(s.key(one)) != nil {
				continue
			}
			named := snap.Unloaded[s.key(one)] != nil
			inShortGroup := inHub && len(snap.ShortOfServers) > 0
			if complete || !named && !inShortGroup {
				return fmt.Errorf("nothing shows that %v is missing", s.key(one))
			}
		}
	}
	return nil
}

// inventsNothing holds that all that the snapshot has, or calls unloaded, is so in the world.
func (w *watcher) inventsNothing(snap *snapshot.Snapshot) error {
	unloaded := map[snapshot.StreamKey]bool{}
	for _, s := range w.servers {
		for _, one := range s.streams {
			unloaded[s.key(one)] = one.unloaded
		}
	}
	for key := range snap.Unloaded {
		if !unloaded[key] {
			return fmt.Errorf("%v is called unloaded", key)
		}
	}
	for _, shown := range snap.Streams {
		key := shown.Key
		if _, exists := unloaded[key]; !exists {
			return fmt.Errorf("%v does not exist", key)
		}
	}
	return nil
}

// doubtsNoWholeView holds that every target is complete when they show every server and stream between them.
// For a while, a server's earlier lives may still be counted where it has had several, or where a cut hides it.
func (w *watcher) doubtsNoWholeView(snap *snapshot.Snapshot) error {
	restarts, renamed := 0, false
	for _, s := range w.servers {
		if !w.justRead[s] || s.shuttingDown || s.streams[0].unloaded || w.slowHealth {
			return nil
		}
		recent := slices.DeleteFunc(slices.Clone(s.starts), func(at snapshot.Instant) bool { return w.now.Since(at) > heardFor })
		restarts, renamed = max(restarts, len(recent)), renamed || strings.HasSuffix(s.name, "x")
	}
	cut := len(w.cut) > 0
	if restarts > 1 || restarts == 1 && cut {
		return nil
	}
	for occasion, is := range map[string]bool{"whole": true, "whole across a cut": cut, "whole after a rename": renamed, "whole just after a restart": restarts > 0} {
		if is {
			w.occasions[occasion]++
		}
	}
	if len(snap.ShortOfServers) > 0 || slices.ContainsFunc(snap.Targets, func(t snapshot.Target) bool { return !t.Complete }) {
		return errors.New("every server is in view, and the view is not complete")
	}
	return nil
}

func TestNextLeavesItsMemoryAsItIs(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := &watcher{world: newWorld(random), everRead: map[*server]bool{}}
		for range 30 {
			before, text := w.memory, fmt.Sprint(w.memory)
			w.gather()
			require.Equal(t, text, fmt.Sprint(before), "seed %d", seed)
			w.change(random, w.justRead)
		}
	}
}
