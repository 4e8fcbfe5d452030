package read

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

func TestTheAddressesOfANameComeAndGo(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8 on loopback")
	}
	site, port := testbed.NewCluster(t, "east", 3, testbed.Spec{}), testbed.FreePort(t)
	// pod puts a server's monitoring port at an address of its own.
	pod := func(last byte, server *testbed.Server) netip.Addr {
		address := netip.AddrFrom4([4]byte{127, 0, 0, last})
		upstream, err := url.Parse(server.MonitorURL())
		require.NoError(t, err)
		listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", address, port))
		require.NoError(t, err)
		proxy := &http.Server{Handler: httputil.NewSingleHostReverseProxy(upstream)}
		go func() { _ = proxy.Serve(listener) }()
		t.Cleanup(func() { proxy.Close() })
		return address
	}
	name := fmt.Sprintf("dns+http://nats-headless:%d", port)
	addresses, err := target.ParseAddresses(name)
	require.NoError(t, err)
	reader := New([]target.Target{{Address: addresses[0]}}, Options{ReplyLimit: wire.DefaultReplyLimit, Clock: &transport.Clock{}})
	t.Cleanup(reader.Close)
	read := func(records ...netip.Addr) (snapshot.Target, []string) {
		reader.sources[0].(*dnsReader).lookUp = func(context.Context, string, string) ([]netip.Addr, error) {
			if len(records) == 0 {
				return nil, &net.DNSError{Err: "no such host"}
			}
			return records, nil
		}
		readings, _ := reader.Read(t.Context(), Hints{})
		snap, _ := view.Memory{}.Next(readings, 1, view.Options{})
		require.Len(t, snap.Targets, 1)
		require.Equal(t, name, snap.Targets[0].Name)
		var labels []string
		for _, server := range snap.Servers {
			labels = append(labels, server.Label)
		}
		return snap.Targets[0], labels
	}
	a, b, c := pod(2, site.Servers[0]), pod(3, site.Servers[1]), pod(4, site.Servers[2])
	seen, before := read(a, b, c, netip.IPv6Loopback())
	require.True(t, seen.Complete, seen.Missed)
	require.Equal(t, 3, seen.ServersSeen.Value)

	// A pod's address first stops answering, and then leaves the records.
	for _, records := range [][]netip.Addr{{a, b, netip.MustParseAddr("127.0.0.9")}, {a, b}} {
		seen, _ = read(records...)
		require.NoError(t, seen.Err)
		require.Len(t, seen.Missed, 1)
		require.Equal(t, [2]int{2, 3}, [2]int{seen.ServersSeen.Value, seen.ServersExpected.Value})
	}
	seen, after := read(a, b, pod(5, site.Servers[2]))
	require.True(t, seen.Complete, seen.Missed)
	require.Equal(t, before, after)

	seen, _ = read()
	require.EqualError(t, seen.Err, "cannot look up nats-headless: no such host")
}
