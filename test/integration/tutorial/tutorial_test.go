//go:build integration && linux

// Package tutorial_test runs the commands of docs/tutorial.md as they are written, in one shell, from a fresh clone.
package tutorial_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

var update = flag.Bool("update", false, "put what each command prints into the page")

const (
	repo             = "../../.."
	isolatedVariable = "NATSLAG_TEST_ISOLATED"
)

// TestMain keeps the page's fixed ports away from whatever else listens on this host.
func TestMain(m *testing.M) {
	var err error
	if os.Getenv(isolatedVariable) == "" {
		err = testbed.RerunIsolated(isolatedVariable + "=1")
	} else if err = testbed.RaiseLoopback(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type shell struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Scanner
}

func startShell(t *testing.T, dir string) *shell {
	t.Helper()
	bin := t.TempDir()
	for name, tool := range map[string]string{"nats-server": "nats-server-2.15.3", "nats": "nats", "telegraf": "telegraf", "influxd": "influxd"} {
		require.NoError(t, os.Symlink(testbed.Tool(t, "bin/"+tool), filepath.Join(bin, name)))
	}
	cmd := exec.Command("bash")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "XDG_CONFIG_HOME="+t.TempDir())
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The page's last command has stopped all but the shell.
		_ = cmd.Wait()
	})
	return &shell{t, in, bufio.NewScanner(out)}
}

func (s *shell) run(command string) (output string, succeeded bool) {
	const ended = "ended with "
	_, err := fmt.Fprintf(s.in, "{ %s\n} </dev/null; echo \"%s$?\"\n", command, ended)
	require.NoError(s.t, err)
	for s.out.Scan() {
		if before, code, found := strings.Cut(s.out.Text(), ended); found {
			return output + before, code == "0"
		}
		output += s.out.Text() + "\n"
	}
	require.FailNow(s.t, "the shell ended", "at %s", command)
	return "", false
}

// timesLeftOut drops what differs between two runs: times, and the width that they give a column. A zero stays.
func timesLeftOut(text string) string {
	times := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d{19}\b|\b(\d+m\d\d|\d\.\d|\d\d)s\b`)
	return strings.Join(strings.Fields(times.ReplaceAllString(text, "TIME")), " ")
}

func TestTheTutorialWorksAsWritten(t *testing.T) {
	clone, path := t.TempDir(), filepath.Join(repo, "docs/tutorial.md")
	cloned, err := exec.Command("git", "clone", "--quiet", repo, clone).CombinedOutput()
	require.NoError(t, err, "%s", cloned)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	sh, samples := startShell(t, clone), 0

	// A person types more slowly than a server starts, so each command is tried until it works.
	rewritten := regexp.MustCompile("(?s)```(sh|console)\n.*?```").ReplaceAllStringFunc(string(page), func(block string) string {
		fence, body, _ := strings.Cut(strings.TrimSuffix(block, "```"), "\n")
		if fence == "```sh" {
			for command := range strings.Lines(body) {
				testbed.Retry(t, command, func() error {
					if output, succeeded := sh.run(command); !succeeded {
						return fmt.Errorf("it printed %s", output)
					}
					return nil
				})
			}
			return block
		}
		command, shown, _ := strings.Cut(strings.TrimPrefix(body, "$ "), "\n")
		samples++
		testbed.Retry(t, command, func() error {
			output, _ := sh.run(command)
			if output != "" && timesLeftOut(output) == timesLeftOut(shown) {
				return nil
			}
			// With -update, an output that has settled takes the page's place.
			was := shown
			if *update {
				shown = output
			}
			return fmt.Errorf("it printed\n%s\nand the page has\n%s", output, was)
		})
		return "```console\n$ " + command + "\n" + shown + "```"
	})
	require.GreaterOrEqual(t, samples, 5)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(rewritten), 0o600))
	}
}
