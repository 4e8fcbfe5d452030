package statefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"
)

// mode lets the person on call read the file through its group.
const mode = 0o640

// file is the state file, and the lock that makes one process its writer.
type file struct {
	path string
	lock *flock.Flock
}

func newFile(path string) file {
	return file{path, flock.New(path+".lock", flock.SetPermissions(mode))}
}

func (f file) read() ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	return os.ReadFile(f.path)
}

var errOtherWriter = errors.New("another natslag is writing it; give each collector a state_file of its own")

// claim makes this process the writer, unless that would destroy what another one needs.
func (f file) claim() error {
	if f.lock.Locked() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o750); err != nil {
		return err
	}
	if locked, err := f.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errOtherWriter
	}
	data, err := f.read()
	if err == nil {
		_, err = checkHeader(data)
	}
	if errors.Is(err, errDamaged) {
		// The path may be a mistake, and the file someone else's.
		err = os.Rename(f.path, f.path+".damaged")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, f.lock.Unlock())
	}
	// A writer that was killed leaves its temporary file.
	left, _ := filepath.Glob(filepath.Join(filepath.Dir(f.path), ".tmp-"+filepath.Base(f.path)+"[0-9]*"))
	for _, path := range left {
		_ = os.Remove(path) // It only takes room.
	}
	return nil
}

func (f file) replace(data []byte) error { return atomicwriter.WriteFile(f.path, data, mode) }

// explain leaves out the name of a temporary file, so that one fault gives one text.
func (f file) explain(what string, err error) string {
	if onPath, is := errors.AsType[*fs.PathError](err); is {
		err = onPath.Err
	} else if onLink, is := errors.AsType[*os.LinkError](err); is {
		err = onLink.Err
	}
	return fmt.Sprintf("%s the state file %s: %v", what, f.path, err)
}
