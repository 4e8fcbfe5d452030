package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
)

// stage gives the testbed what a test would: folders, clean-up and a way to fail.
type stage struct {
	cleanups []func()
	err      error
}

// onStage runs a script, and cleans up after it however it ends.
func onStage(script func(*stage)) error {
	s := &stage{}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		script(s)
	}()
	<-ended
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return s.err
}

func (*stage) Helper() {}

func (s *stage) Fatalf(format string, args ...any) {
	s.err = fmt.Errorf(format, args...)
	runtime.Goexit()
}

func (s *stage) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) TempDir() string {
	dir, err := os.MkdirTemp("", "natslag-demo-")
	if err != nil {
		s.Fatalf("%v", err)
	}
	s.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
