//go:build integration && linux

package kubernetes_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

func TestTheImagesEntryPointCollectsAsItsOwnUser(t *testing.T) {
	t.Parallel()
	folder, root := t.TempDir(), t.TempDir()
	build := exec.Command("go", "run", "./deploy/image", "-o", folder, "-arch", runtime.GOARCH)
	build.Dir = repo
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))

	outer, err := layout.ImageIndexFromPath(folder)
	require.NoError(t, err)
	require.NoError(t, validate.Index(outer))
	entries, err := outer.IndexManifest()
	require.NoError(t, err)
	platforms, err := outer.ImageIndex(entries.Manifests[0].Digest)
	require.NoError(t, err)
	entries, err = platforms.IndexManifest()
	require.NoError(t, err)
	image, err := platforms.Image(entries.Manifests[0].Digest)
	require.NoError(t, err)
	file, err := image.ConfigFile()
	require.NoError(t, err)

	unpack := exec.Command("tar", "--extract", "--same-owner", "--directory", root)
	unpack.Stdin = mutate.Extract(image)
	require.NoError(t, unpack.Run())
	require.NoError(t, os.Chmod(root, 0o755))
	require.FileExists(t, root+"/etc/ssl/certs/ca-certificates.crt")
	var user syscall.Credential
	_, err = fmt.Sscanf(file.Config.User, "%d:%d", &user.Uid, &user.Gid)
	require.NoError(t, err)
	require.NotZero(t, user.Uid)

	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	listen := testbed.Loopback(testbed.FreePort(t))
	// The later --listen wins, and keeps it on loopback.
	args := slices.Concat(file.Config.Entrypoint, file.Config.Cmd, []string{"--listen", listen, "--state-file", "/var/lib/natslag/state"})
	testbed.Run(t, &exec.Cmd{
		Path: args[0], Args: args, Dir: "/", Env: []string{"NATS_URL=" + estate.MonitorURLs()[0] + "," + estate.MonitorURLs()[1]},
		SysProcAttr: &syscall.SysProcAttr{Chroot: root, Credential: &user},
	})
	waitForFreshLinks(t, listen)
	testbed.Retry(t, "the state file", func() error {
		_, err := os.Stat(root + "/var/lib/natslag/state")
		return err
	})
}
