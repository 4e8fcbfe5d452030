//go:build integration && linux && screenshot

package netdata_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// TestScreenshot makes the picture in docs/netdata.md. It needs chromium and pngquant:
//
//	go test -tags integration,screenshot -run Screenshot ./test/integration/netdata
func TestScreenshot(t *testing.T) {
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary := estate.Primary.Connect(t)
	primary.Origin("ORDERS")
	estate.DR.Connect(t).Create(jetstream.StreamConfig{Name: "ORDERS-ARCHIVE", Mirror: estate.Source("ORDERS")})
	primary.Trickle(testbed.Subject("ORDERS", "new"), 40, 64)
	a := watch(t, estate)
	flowFor := func(seconds uint64) {
		until := primary.Info("ORDERS").State.Msgs + 40*seconds
		testbed.WaitFor(t, "more messages", func() bool { return primary.Info("ORDERS").State.Msgs >= until })
	}
	a.waitAlarm("natslag_link", archive, "CLEAR")
	flowFor(35)
	estate.Each((*testbed.Proxy).Cut)
	flowFor(25)
	a.waitAlarm("natslag_link", archive, "CRITICAL")

	raw := filepath.Join(t.TempDir(), "raw.png")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--hide-scrollbars", "--window-size=1300,1400",
		"--virtual-time-budget=8000", "--screenshot=" + raw,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, "chromium", append(args, "http://"+a.address+"/#;after=-60;before=0;help=false")...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	out, err = exec.Command("pngquant", "--force", "--strip", "--nofs", "--output", "../../../docs/images/netdata.png", "64", raw).CombinedOutput()
	require.NoError(t, err, "%s", out)
}
