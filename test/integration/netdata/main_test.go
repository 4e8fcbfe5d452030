//go:build integration && linux

// Package netdata_test runs natslag under a real Netdata.
package netdata_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// binaryVariable is set for the copy of the tests that runs inside the namespace.
const binaryVariable = "NATSLAG_TEST_ISOLATED_BINARY"

// TestMain runs the tests in a network namespace of their own, since Netdata and its dashboard
// would otherwise call outside hosts.
func TestMain(m *testing.M) {
	var err error
	if os.Getenv(binaryVariable) == "" {
		err = rerunIsolated()
	} else if err = raiseLoopback(); err == nil {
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
	args := []string{"-n"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	tests := exec.Command("unshare", append(args, os.Args...)...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), binaryVariable+"="+binary), os.Stdout, os.Stderr
	return tests.Run()
}

// raiseLoopback fails if there is any other way out.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, one := range interfaces {
		if one.Flags&net.FlagUp != 0 {
			return fmt.Errorf("this is no fresh network namespace: %s is up", one.Name)
		}
	}
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	request, err := unix.NewIfreq("lo")
	if err := errors.Join(socketErr, err); err != nil {
		return err
	}
	defer unix.Close(socket)
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
