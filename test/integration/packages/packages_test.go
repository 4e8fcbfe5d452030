//go:build integration && linux

// Package packages_test installs natslag the ways that a user does, outside the checkout.
package packages_test

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	repo    = "../../.."
	version = "1.2.3"
	nobody  = 65534
)

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

// publicDir is one that another user can enter, unlike t.TempDir's.
func publicDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "natslag-install")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// unprivileged runs a program as a user other than root, with no environment.
func unprivileged(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "/", []string{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// pointAtServers starts servers, and edits a copy of the sample config as a user would.
func pointAtServers(t *testing.T, config string) {
	t.Helper()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	text, err := os.ReadFile(config)
	require.NoError(t, err)
	const sample = `# servers = ["http://localhost:8222"]`
	require.Contains(t, string(text), sample)
	servers := fmt.Sprintf(`servers = ["%s"]`, strings.Join(estate.MonitorURLs(), `", "`))
	require.NoError(t, os.WriteFile(config, []byte(strings.Replace(string(text), sample, servers, 1)), 0o640))
	if os.Geteuid() == 0 {
		// It stands in for the natslag group.
		require.NoError(t, os.Chown(config, 0, nobody))
	}
}

func assertCollects(t *testing.T, binary, config string) {
	t.Helper()
	lines := output(t, unprivileged(binary, "once", "--config", config))
	assert.Regexp(t, `(?m)^nats_replication_link,.*stream=ORDERS-ARCHIVE .*behind=0i`, lines)
	assert.Regexp(t, `(?m)^nats_replication_gather .*links=4i`, lines)
}

// link matches a Markdown link within the manual, and captures its file.
var link = regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`)

func assertLinksStayInside(t *testing.T, manual string) {
	t.Helper()
	var files []string
	require.NoError(t, fs.WalkDir(os.DirFS(manual), ".", func(name string, _ fs.DirEntry, err error) error {
		files = append(files, name)
		return err
	}))
	var linked []string
	for _, page := range files {
		if filepath.Ext(page) != ".md" {
			continue
		}
		for _, match := range link.FindAllStringSubmatch(output(t, unprivileged("cat", filepath.Join(manual, page))), -1) {
			file := filepath.Join(filepath.Dir(page), match[1])
			assert.Contains(t, files, file, "%s links to it", page)
			linked = append(linked, file)
		}
	}
	assert.Contains(t, linked, "sample.conf")
}

func TestPackages(t *testing.T) {
	t.Parallel()
	dist, platform := t.TempDir(), "linux/"+runtime.GOARCH
	build := exec.Command(repo+"/deploy/packaging/build", "-o", dist, platform+"/deb", platform+"/tar.gz")
	build.Env = append(os.Environ(), "VERSION=v"+version, "NATSLAG_TOOLS="+filepath.Dir(filepath.Dir(testbed.Tool(t, "bin/nfpm"))))
	output(t, build)
	name := "natslag_" + version + "_linux_" + runtime.GOARCH
	deb, root := filepath.Join(dist, name+".deb"), publicDir(t)
	output(t, exec.Command("dpkg-deb", "--extract", deb, root))
	binary, config := root+"/usr/bin/natslag", root+"/etc/natslag/natslag.conf"
	text, err := os.ReadFile(config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(config, []byte(strings.Replace(string(text), `"/var/lib/`, `"`+root+"/var/lib/", 1)), 0o640))
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(root+"/var/lib/natslag", 0, nobody))
	}
	pointAtServers(t, config)

	t.Run("checksums", func(t *testing.T) {
		check := exec.Command("sha256sum", "--check", "SHA256SUMS")
		check.Dir = dist
		assert.Equal(t, name+".deb: OK\n"+name+".tar.gz: OK\n", output(t, check))
	})

	t.Run("the binary is static and stamped", func(t *testing.T) {
		file, err := elf.Open(binary)
		require.NoError(t, err)
		defer file.Close()
		assert.False(t, slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }))
		assert.Equal(t, "natslag "+version+"\n", output(t, unprivileged(binary, "version")))
		assert.Equal(t, version+"\n", output(t, exec.Command("dpkg-deb", "--field", deb, "Version")))
	})

	t.Run("it collects", func(t *testing.T) { assertCollects(t, binary, config) })

	t.Run("the Netdata plugin collects", func(t *testing.T) {
		cmd := unprivileged(root+"/usr/share/natslag/netdata/natslag.plugin", "1")
		cmd.Env = []string{"NETDATA_USER_CONFIG_DIR=" + filepath.Dir(config)}
		plugin := testbed.Run(t, cmd)
		testbed.WaitFor(t, "a link's chart", func() bool { return strings.Contains(plugin.Output.String(), "BEGIN natslag.link_ORDERS-ARCHIVE_") })
	})

	t.Run("the config is private and kept", func(t *testing.T) {
		assert.Regexp(t, `(?m)^-rw-r----- root/natslag .* \./etc/natslag/natslag\.conf$`, output(t, exec.Command("dpkg-deb", "--contents", deb)))
		assert.Equal(t, "/etc/natslag/natslag.conf", strings.TrimSpace(output(t, exec.Command("dpkg-deb", "--info", deb, "conffiles"))))
		assert.Contains(t, output(t, exec.Command("dpkg-deb", "--info", deb, "preinst")), "groupadd --system natslag")
	})

	t.Run("history has a folder, and the unit is not enabled", func(t *testing.T) {
		contents := output(t, exec.Command("dpkg-deb", "--contents", deb))
		assert.Regexp(t, `(?m)^drwxrws--- root/natslag .* \./var/lib/natslag/$`, contents)
		assert.Contains(t, contents, "/usr/lib/systemd/system/natslag.service")
		assert.NotContains(t, contents, ".wants")
		assert.FileExists(t, root+"/var/lib/natslag/state", "the config turns it on, and the runs above wrote it")
	})

	t.Run("it touches no agent", func(t *testing.T) {
		entries, err := filepath.Glob(root + "/*/*")
		require.NoError(t, err)
		assert.Equal(t, []string{root + "/etc/natslag", root + "/usr/bin", root + "/usr/lib", root + "/usr/share", root + "/var/lib"}, entries)
		control := t.TempDir()
		output(t, exec.Command("dpkg-deb", "--control", deb, control))
		for _, script := range []string{"postinst", "prerm", "postrm", "triggers"} {
			assert.NoFileExists(t, filepath.Join(control, script))
		}
	})

	t.Run("anyone can read what it ships", func(t *testing.T) {
		for from, to := range map[string]string{
			"deploy/telegraf/*.conf":         "natslag/telegraf",
			"deploy/netdata/health.d/*.conf": "natslag/netdata/health.d",
			"deploy/prometheus/alerts.yml":   "natslag/prometheus",
			"deploy/influxdb/flux/*":         "natslag/influxdb/flux",
			"deploy/influxdb/influxql/*":     "natslag/influxdb/influxql",
			"deploy/grafana/*.json":          "natslag/grafana",
			"docs/*.md":                      "doc/natslag",
		} {
			sources, err := filepath.Glob(filepath.Join(repo, from))
			require.NoError(t, err)
			require.NotEmpty(t, sources, from)
			for _, source := range sources {
				want, err := os.ReadFile(source)
				require.NoError(t, err)
				have := output(t, unprivileged("cat", filepath.Join(root, "usr/share", to, filepath.Base(source))))
				// The build changes the links that would lead out of the manual.
				assert.Equal(t, strings.ReplaceAll(string(want), "](../", "]("), have)
			}
		}
	})

	t.Run("the manual's links resolve", func(t *testing.T) { assertLinksStayInside(t, root+"/usr/share/doc/natslag") })

	t.Run("bash learns the completion", func(t *testing.T) {
		script := `source "$0" && complete -p natslag`
		assert.Contains(t, output(t, unprivileged("bash", "-c", script, root+"/usr/share/bash-completion/completions/natslag")), "-F __start_natslag")
	})

	t.Run("the archive collects, and its manual's links resolve", func(t *testing.T) {
		dir := publicDir(t)
		output(t, exec.Command("tar", "-xzf", filepath.Join(dist, name+".tar.gz"), "-C", dir))
		assertCollects(t, filepath.Join(dir, name, "natslag"), config)
		assertLinksStayInside(t, filepath.Join(dir, name, "doc"))
	})
}

func TestInstallFromAFreshClone(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), publicDir(t)
	output(t, exec.Command("git", "clone", "--quiet", repo, clone))
	install := exec.Command("go", "install", "./cmd/natslag")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin)
	output(t, install)

	binary, config := filepath.Join(bin, "natslag"), filepath.Join(bin, "natslag.conf")
	require.NoError(t, os.WriteFile(config, []byte(output(t, unprivileged(binary, "config"))), 0o640))
	pointAtServers(t, config)
	assertCollects(t, binary, config)
}
