package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Output is a buffer that a program can write while a test reads it.
type Output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Process is a program that ends, at the latest, with the test.
type Process struct {
	*exec.Cmd
	// Output has the streams that the command did not send elsewhere.
	Output Output
	// Ended is closed when the program has exited.
	Ended chan struct{}
}

// Run starts a program.
func Run(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	SkipIfShort(t)
	p := &Process{Cmd: cmd, Ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Output
	}
	cmd.WaitDelay = time.Second
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Callers read ProcessState.
		close(p.Ended)
	}()
	t.Cleanup(p.Stop)
	return p
}

// Stop asks the program to end, and kills it if it does not.
func (p *Process) Stop() {
	// Both fail only for a process that has ended.
	_ = p.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.Ended:
	case <-time.After(10 * time.Second):
		_ = p.Process.Kill()
		<-p.Ended
	}
}

// PeakMemory is the most bytes that a running program has had resident. It needs Linux.
func (p *Process) PeakMemory(t T) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	Must(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(peak, &kib)
	Must(t, err)
	return kib << 10
}

// Tool gives the path of something that .ci/tools installs, such as "bin/telegraf". A missing one fails.
func Tool(t T, path string) string {
	t.Helper()
	tools := os.Getenv("NATSLAG_TOOLS")
	if tools == "" {
		cache, err := os.UserCacheDir()
		Must(t, err)
		tools = filepath.Join(cache, "natslag", "tools")
	}
	path = filepath.Join(tools, path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: install it with .ci/tools", err)
	}
	return path
}

// Build compiles natslag, and gives the binary's path.
func Build(t T) string {
	t.Helper()
	SkipIfShort(t)
	binary, err := BuildIn(t.TempDir())
	Must(t, err)
	return binary
}

// BuildIn is Build for a folder that outlives one test.
func BuildIn(dir string) (string, error) {
	binary := filepath.Join(dir, "natslag")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/natslag/natslag/cmd/natslag").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return binary, nil
}

// WriteFile makes a file in a folder of its own, and gives its path.
func WriteFile(t T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
