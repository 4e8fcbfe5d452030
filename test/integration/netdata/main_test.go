//go:build integration && linux

// Package netdata_test runs natslag under a real Netdata.
package netdata_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/natslag/natslag/internal/testbed"
)

// binaryVariable is set for the copy of the tests that runs inside the namespace.
const binaryVariable = "NATSLAG_TEST_ISOLATED_BINARY"

// TestMain runs the tests in a network namespace of their own, since Netdata and its dashboard
// would otherwise call outside hosts.
func TestMain(m *testing.M) {
	var err error
	if os.Getenv(binaryVariable) == "" {
		err = rerunIsolated()
	} else if err = testbed.RaiseLoopback(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func rerunIsolated() error {
	dir, err := os.MkdirTemp("", "natslag-netdata")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// A build may need the network.
	binary := filepath.Join(dir, "natslag")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/natslag/natslag/cmd/natslag").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return testbed.RerunIsolated(binaryVariable + "=" + binary)
}
