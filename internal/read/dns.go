package read

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
)

const (
	maxAddresses = 1024
	// concurrentPorts is high, since each port that hangs holds its place until the deadline.
	concurrentPorts = 64
)

// dnsReader reads the monitoring port at every address of a name, as of a headless Service.
type dnsReader struct {
	target  target.Target
	options Options
	lookUp  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	ports   map[netip.Addr]*portReader
}

func newDNSReader(from target.Target, options Options) *dnsReader {
	return &dnsReader{target: from, options: options, lookUp: net.DefaultResolver.LookupNetIP}
}

// addresses keeps to one IP version, since a server with both would count twice.
func (d *dnsReader) addresses(ctx context.Context) ([]netip.Addr, error) {
	name := d.target.Address.URLs[0].Hostname()
	all, err := d.lookUp(ctx, "ip", name)
	if failure, is := errors.AsType[*net.DNSError](err); is {
		// Its text names the resolver's port, which changes.
		err = errors.New(failure.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look up %s: %w", name, err)
	}
	for i := range all {
		all[i] = all[i].Unmap()
	}
	if slices.ContainsFunc(all, netip.Addr.Is4) {
		all = slices.DeleteFunc(all, netip.Addr.Is6)
	}
	slices.SortFunc(all, netip.Addr.Compare)
	all = slices.Compact(all)
	if len(all) == 0 || len(all) > maxAddresses {
		return nil, fmt.Errorf("%s has %d addresses, and needs from 1 to %d", name, len(all), maxAddresses)
	}
	return all, nil
}

func (d *dnsReader) read(ctx context.Context, result *reading) error {
	result.Kind = view.Ports
	addresses, err := d.addresses(ctx)
	if err != nil {
		return err
	}
	ports := make(map[netip.Addr]*portReader, len(addresses))
	readings := make(map[netip.Addr]*reading, len(addresses))
	for _, address := range addresses {
		port := d.ports[address]
		if port == nil {
			port = newPortReader(d.target, d.options)
			port.port.At = address
		}
		delete(d.ports, address)
		ports[address], readings[address] = port, &reading{round: result.round}
	}
	d.close()
	d.ports = ports
	transport.Each(addresses, concurrentPorts, func(address netip.Addr) {
		readings[address].Err = ports[address].read(ctx, readings[address])
	})

	seen := map[string]bool{}
	for _, address := range addresses {
		one := readings[address]
		if one.Err != nil {
			err = fmt.Errorf("%s: %w", address, one.Err)
			result.markIncomplete("%v", err)
			result.SilentPorts++
		} else if server := one.Servers[0]; !seen[server.ID] {
			seen[server.ID], result.Servers = true, append(result.Servers, server)
			result.missed.Add(one.missed.Lines()...)
			result.warnings.Add(one.warnings.Lines()...)
		}
	}
	if len(result.Servers) == 0 {
		return err
	}
	return nil
}

func (d *dnsReader) close() {
	for _, port := range d.ports {
		port.close()
	}
}
