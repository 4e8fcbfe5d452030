package statefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"

	"github.com/natslag/natslag/internal/record"
)

// mode lets the person on call read the file through its group.
const mode = 0o640

// Resolve gives the file that a path leads to through any symlinks, whether or not it exists yet.
// A save replaces that file, and leaves the links alone.
func Resolve(path string) string {
	absolute, err := filepath.Abs(path)
	if err == nil {
		volume := filepath.VolumeName(absolute)
		absolute, err = securejoin.SecureJoin(volume+string(filepath.Separator), absolute[len(volume):])
	}
	if err != nil {
		// Opening it will meet the same fault, and report it.
		return path
	}
	return absolute
}

// file is the state file, and the lock that makes one process its writer.
type file struct {
	// name is the path as the user gave it.
	name, path string
	lock       *flock.Flock
}

func newFile(name string) file {
	path := Resolve(name)
	return file{name, path, flock.New(path+".lock", flock.SetPermissions(mode))}
}

// withOpen passes on the whole of a plain file.
func withOpen(path string, use func(*io.SectionReader) error) error {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a plain file")
	}
	opened, err := os.Open(path) //nolint:gosec // The user names it.
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(opened, 0, info.Size()))
}

func read(path string) (histories []*record.History, version int, err error) {
	err = withOpen(path, func(content *io.SectionReader) (err error) {
		histories, version, err = decode(content)
		return err
	})
	return histories, version, err
}

func (f file) read() ([]*record.History, error) {
	histories, version, err := read(f.path)
	// In version 1, the further blocks of a config that named this file had NAME.2, NAME.3 and so on.
	for block := 2; version == 1; block++ {
		var more []*record.History
		more, version, _ = read(fmt.Sprint(f.name, ".", block)) // A fault ends the series, and costs the others nothing.
		histories = append(histories, more...)
	}
	return histories, err
}

var errOtherWriter = errors.New("another natslag is writing it; give each collector a state_file of its own")

// claim makes this process the writer, unless that would destroy what another one needs. damaged is true if reading it has failed so.
func (f file) claim(damaged bool) error {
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
	// Another writer may have replaced it since it was read.
	err := withOpen(f.path, func(content *io.SectionReader) error {
		_, _, err := check(content)
		return err
	})
	badBody := damaged && err == nil
	if badBody || errors.Is(err, errDamaged) {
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

func (f file) replace(content *Content) error {
	// After a failed write, Close leaves the old file in place.
	out, err := atomicwriter.New(f.path, mode)
	if err != nil {
		return err
	}
	return errors.Join(content.Write(out), out.Close())
}

// explain leaves out the name of a temporary file, so that one fault gives one text.
func (f file) explain(what string, err error) string {
	if onPath, is := errors.AsType[*fs.PathError](err); is {
		err = onPath.Err
	} else if onLink, is := errors.AsType[*os.LinkError](err); is {
		err = onLink.Err
	}
	return fmt.Sprintf("%s the state file %s: %v", what, f.name, err)
}
