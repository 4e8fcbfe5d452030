package statefile

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natslag/natslag/internal/record"
)

const (
	saveEvery = time.Minute
	// closePatience is inside the five seconds that Telegraf gives a plugin to end.
	closePatience = 3 * time.Second
)

// Keeper loads a state file, and saves to it in the background. No fault of the disk reaches its caller.
type Keeper struct {
	file     file
	readOnly bool
	content  func() *Content

	// unread is why the file could not be loaded, and failing is why the last save failed.
	unread  error
	failing atomic.Pointer[string]

	// saving is held for a save. dirty is true while a gather is unsaved, and urgent while a change is.
	saving        sync.Mutex
	dirty, urgent atomic.Bool
	savedAt       time.Time
	// mustSetAside is true while the damaged file that Load met is still in its place.
	mustSetAside bool
}

// NewKeeper takes the function that gives the file's content. A read-only Keeper never calls it.
func NewKeeper(path string, readOnly bool, content func() *Content) *Keeper {
	return &Keeper{file: newFile(path), readOnly: readOnly, content: content}
}

// Load gives nil if there is no history to be had.
func (k *Keeper) Load() []*record.History {
	histories, err := k.file.read()
	if errors.Is(err, fs.ErrNotExist) && !k.readOnly {
		// This collector is the first to write it.
		return nil
	}
	k.unread, k.mustSetAside = err, errors.Is(err, errDamaged)
	if err != nil && !k.mustSetAside {
		// It is left as it is, and that needs no second line.
		k.readOnly = true
	}
	return histories
}

// Unread says why Load failed, or is empty. absent is true if there is no such file.
func (k *Keeper) Unread() (why string, absent bool) {
	if k.unread == nil {
		return "", false
	}
	return k.file.explain("cannot read", k.unread), errors.Is(k.unread, fs.ErrNotExist)
}

// Problems says what is wrong with the file, in the same words for as long as that lasts.
func (k *Keeper) Problems() (problems []string) {
	if why, _ := k.Unread(); why != "" {
		problems = append(problems, why+"; starting without history")
	}
	if failing := k.failing.Load(); failing != nil {
		problems = append(problems, *failing)
	}
	return problems
}

// Gathered starts a save if one is due, and does not wait for it.
func (k *Keeper) Gathered(changed bool) {
	if k.readOnly {
		return
	}
	k.dirty.Store(true)
	if changed {
		k.urgent.Store(true)
	}
	if k.saving.TryLock() {
		go func() {
			defer k.saving.Unlock()
			// A change can come while the one before is being written.
			for due := time.Since(k.savedAt) >= saveEvery; k.urgent.Swap(false) || due; due = false {
				k.save()
			}
		}()
	}
}

func (k *Keeper) save() {
	k.savedAt = time.Now()
	k.dirty.Store(false)
	err := k.file.claim(k.mustSetAside)
	if err == nil {
		k.mustSetAside = false
		err = k.file.replace(k.content())
	}
	if err != nil {
		k.failing.Store(new(k.file.explain("cannot save", err)))
	} else {
		k.failing.Store(nil)
	}
}

// Close saves what is unsaved, and gives up the file. It does not wait long for a disk that hangs.
func (k *Keeper) Close() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		k.saving.Lock()
		defer k.saving.Unlock()
		if k.dirty.Load() {
			k.save()
		}
		_ = k.file.lock.Unlock() // The process's end releases it too.
	}()
	select {
	case <-done:
	case <-time.After(closePatience):
	}
}
