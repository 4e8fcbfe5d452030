// Package testbed starts real NATS servers on loopback, joins them into topologies, and breaks
// them. Tests and the demo share it.
package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// T is the part of testing.TB that the testbed needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// ServerVariable names a nats-server program to run in place of the embedded server.
const ServerVariable = "NATSLAG_TEST_SERVER"

// Patience bounds a wait. It outlasts the server's back-off after a short cut, on a busy machine.
const Patience = 2 * time.Minute

// Must fails on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
}

// Retry calls try until it returns no error.
func Retry(t T, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s: %v", what, err)
		}
	}
}

// WaitFor waits until the condition holds.
func WaitFor(t T, what string, condition func() bool) {
	t.Helper()
	Retry(t, what, func() error {
		if !condition() {
			return os.ErrDeadlineExceeded
		}
		return nil
	})
}

// Version is that of the servers that the testbed starts.
func Version(t T) string {
	t.Helper()
	program := os.Getenv(ServerVariable)
	if program == "" {
		return server.VERSION
	}
	out, err := exec.Command(program, "--version").Output()
	Must(t, err)
	return strings.TrimSpace(strings.TrimPrefix(string(out), "nats-server: v"))
}

// AtLeast reports whether the servers are version 2.minor or later.
func AtLeast(t T, minor int) bool {
	t.Helper()
	return AtLeastPatch(t, minor, 0)
}

// AtLeastPatch reports whether the servers are version 2.minor.patch or later.
func AtLeastPatch(t T, minor, patch int) bool {
	t.Helper()
	var haveMinor, havePatch int
	_, err := fmt.Sscanf(Version(t), "2.%d.%d", &haveMinor, &havePatch)
	Must(t, err)
	if haveMinor == minor {
		return havePatch >= patch
	}
	return haveMinor > minor
}

// FreePort gives a loopback port that stays this caller's, even while nothing listens on it.
// It lies below the ephemeral range, and holding its UDP twin keeps other testbeds off it.
func FreePort(t T) int {
	t.Helper()
	for range 1000 {
		port := 10000 + rand.IntN(22000)
		reservation, err := net.ListenPacket("udp", Loopback(port))
		if err != nil {
			continue
		}
		// A trial listener could be inherited, for a moment, by a process that another test starts.
		taken, err := net.Dial("tcp", Loopback(port))
		if err != nil {
			t.Cleanup(func() { reservation.Close() })
			return port
		}
		taken.Close()
		reservation.Close()
	}
	t.Fatalf("testbed: no free port")
	return 0
}

// Loopback gives the address of a port.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
