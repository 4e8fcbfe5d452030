package read

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	mostAddresses = 1024
	// concurrentPorts is high, since each port that hangs holds its place until the deadline.
	concurrentPorts = 64
)

// dnsReader reads the monitoring port at every address of a name, as of a headless Service.
type dnsReader struct {
	target  Target
	options Options
	lookUp  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	ports   map[netip.Addr]*portReader
}

func newDNSReader(target Target, options Options) *dnsReader {
	return &dnsReader{target: target, options: options, lookUp: net.DefaultResolver.LookupNetIP}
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
	if all = slices.Compact(all); len(all) == 0 || len(all) > mostAddresses {
		return nil, fmt.Errorf("%s has %d addresses, and needs from 1 to %d", name, len(all), mostAddresses)
	}
	return all, nil
}

func (d *dnsReader) read(ctx context.Context, result *reading) error {
	result.isPort, result.everyAddress = true, true
	addresses, err := d.addresses(ctx)
	if err != nil {
		return err
	}
	ports := make(map[netip.Addr]*portReader, len(addresses))
	readings := make(map[netip.Addr]*reading, len(addresses))
	for _, address := range addresses {
		if ports[address] = d.ports[address]; ports[address] == nil {
			ports[address] = newPortReader(d.target, d.options)
			ports[address].at = address
		}
		delete(d.ports, address)
		readings[address] = &reading{}
	}
	d.close()
	d.ports = ports
	eachConcurrently(addresses, concurrentPorts, func(address netip.Addr) {
		readings[address].target = snapshot.Target{Err: ports[address].read(ctx, readings[address])}
	})

	seen := map[string]bool{}
	for _, address := range addresses {
		one := readings[address]
		if one.target.Err != nil {
			err = fmt.Errorf("%s: %w", address, one.target.Err)
			result.miss("%v", err)
			result.silentPorts++
		} else if id := one.servers[0].server.ID; !seen[id] {
			seen[id], result.servers = true, append(result.servers, one.servers[0])
			result.include(&one.findings)
		}
	}
	if result.expected = len(result.servers) + result.silentPorts; len(result.servers) == 0 {
		return err
	}
	return nil
}

func (d *dnsReader) close() {
	for _, port := range d.ports {
		port.close()
	}
}
