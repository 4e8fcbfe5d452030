// Command image builds natslag's container image as an OCI layout, with no container engine.
// Run it from the project's root, as `make image` does.
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is the one that images without a passwd file usually take.
const user = 65532

var (
	out           = flag.String("o", "dist/image", "the `folder` to write")
	architectures = flag.String("arch", "amd64,arm64", "the architectures, with commas")
	certificates  = flag.String("certificates", "/etc/ssl/certs/ca-certificates.crt", "the CA bundle to put in the image")
	version       = flag.String("version", "devel", "what `natslag version` prints")
)

func main() {
	flag.Parse()
	if err := build(); err != nil {
		log.Fatal(err)
	}
}

func build() error {
	var index v1.ImageIndex = empty.Index
	for arch := range strings.SplitSeq(*architectures, ",") {
		image, err := imageFor(arch)
		if err != nil {
			return fmt.Errorf("%s: %w", arch, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	// Tools take a layout's one entry for the image, so the index of platforms goes inside.
	_, err := layout.Write(*out, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index}))
	return err
}

func imageFor(arch string) (v1.Image, error) {
	program, errProgram := compile(arch)
	bundle, errBundle := os.ReadFile(*certificates)
	if err := cmp.Or(errProgram, errBundle); err != nil {
		return nil, err
	}
	layer, err := newLayer([]entry{
		{path: "etc/"}, {path: "etc/ssl/"}, {path: "etc/ssl/certs/"}, {path: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: bundle},
		{path: "usr/"}, {path: "usr/bin/"}, {path: "usr/bin/natslag", content: program},
		{path: "var/"}, {path: "var/lib/"}, {path: "var/lib/natslag/", mode: 0o750, owner: user},
	})
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: fmt.Sprintf("%d:%[1]d", user), Entrypoint: []string{"/usr/bin/natslag"}, Cmd: []string{"serve", "--listen", ":9273"},
			ExposedPorts: map[string]struct{}{"9273/tcp": {}},
			Labels:       map[string]string{"org.opencontainers.image.title": "natslag", "org.opencontainers.image.version": *version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

func compile(arch string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "natslag-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "natslag")
	cmd := exec.CommandContext(context.Background(), "deploy/compile", path, *version) //nolint:gosec // The builder gives the version.
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=linux", "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path) //nolint:gosec // It was just built.
}

// entry is a file, or a folder if its path ends in a slash. Its mode is 0755 unless set.
type entry struct {
	path    string
	mode    int64
	owner   int
	content []byte
}

func newLayer(entries []entry) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, e := range entries {
		errHeader := writer.WriteHeader(&tar.Header{Name: e.path, Mode: cmp.Or(e.mode, 0o755), Uid: e.owner, Gid: e.owner, Size: int64(len(e.content))})
		if _, err := writer.Write(e.content); cmp.Or(errHeader, err) != nil {
			return nil, cmp.Or(errHeader, err)
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}
