package testbed

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// RerunIsolated runs this test program again in a network namespace of its own, with more variables.
func RerunIsolated(variables ...string) error {
	args := []string{"-n"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	tests := exec.Command("unshare", append(args, os.Args...)...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), variables...), os.Stdout, os.Stderr
	return tests.Run()
}

// RaiseLoopback is for that second run. It fails if there is any other way out.
func RaiseLoopback() error {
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
