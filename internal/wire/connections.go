package wire

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Gatewayz lists a server's gateway connections.
type Gatewayz struct {
	ID       string                   `json:"server_id"`
	Outbound map[string]gatewayConn   `json:"outbound_gateways"`
	Inbound  map[string][]gatewayConn `json:"inbound_gateways"`
}

type gatewayConn struct {
	Connection struct {
		connTraffic
		Pending int64 `json:"pending_bytes"`
	} `json:"connection"`
}

type connTraffic struct {
	RTT      string `json:"rtt"`
	InBytes  int64  `json:"in_bytes"`
	OutBytes int64  `json:"out_bytes"`
}

// Leafz lists a server's leaf connections.
type Leafz struct {
	ID    string     `json:"server_id"`
	Leafs []leafConn `json:"leafs"`
}

type leafConn struct {
	connTraffic
	ID      uint64 `json:"id"`
	Name    string `json:"name"`
	Account string `json:"account"`
	IP      string `json:"ip"`
	Port    int    `json:"port"`
	// Spoke is absent on 2.9.
	Spoke *bool `json:"is_spoke"`
}

func (w connTraffic) traffic() snapshot.Traffic {
	rtt, err := time.ParseDuration(w.RTT)
	return snapshot.Traffic{
		RTT:     snapshot.Maybe[time.Duration]{Value: rtt, Known: err == nil && rtt > 0},
		InBytes: w.InBytes, OutBytes: w.OutBytes,
	}
}

// Gateways sums up the connections with each other cluster.
func (w *Gatewayz) Gateways() []snapshot.Gateway {
	byName := map[string]snapshot.Gateway{}
	for name, outbound := range w.Outbound {
		byName[name] = snapshot.Gateway{
			Name: name, Outbound: true, PendingBytes: outbound.Connection.Pending, Traffic: outbound.Connection.traffic(),
		}
	}
	for name, inbound := range w.Inbound {
		gateway := byName[name]
		gateway.Name, gateway.Inbound = name, len(inbound)
		for _, one := range inbound {
			gateway.InBytes += one.Connection.InBytes
			gateway.OutBytes += one.Connection.OutBytes
		}
		byName[name] = gateway
	}
	// A connection has no name until its handshake ends.
	delete(byName, "")
	return slices.Collect(maps.Values(byName))
}

// Connections labels each one that the server dialled by its configured remote.
func (w *Leafz) Connections(varz *Varz) []snapshot.Leaf {
	free := map[string][]leafRemote{}
	for _, remote := range varz.Leaf.Remotes {
		if account := cmp.Or(remote.Account, globalAccount); len(remote.URLs) > 0 {
			free[account] = append(free[account], remote)
		}
	}
	leafs := make([]snapshot.Leaf, len(w.Leafs))
	// Pair each dialled connection with its configured remote, by the best match first.
	for _, matches := range []func(leafConn, string) bool{
		func(l leafConn, url string) bool { return url == net.JoinHostPort(l.IP, strconv.Itoa(l.Port)) },
		func(l leafConn, url string) bool {
			_, port, _ := net.SplitHostPort(url)
			return port == strconv.Itoa(l.Port)
		},
		func(l leafConn, _ string) bool { return l.Spoke == nil || *l.Spoke },
	} {
		for i, leaf := range w.Leafs {
			if leafs[i].Label != "" {
				continue
			}
			own := free[leaf.Account]
			at := slices.IndexFunc(own, func(r leafRemote) bool {
				return slices.ContainsFunc(r.URLs, func(url string) bool { return matches(leaf, url) })
			})
			if at >= 0 {
				leafs[i].Label = own[at].remote().Label
				own[at], free[leaf.Account] = own[0], own[1:]
			}
		}
	}
	for i, leaf := range w.Leafs {
		label := leaf.Name
		if Unnamed(label) {
			label = leaf.IP
		}
		leafs[i] = snapshot.Leaf{
			Account: leaf.Account, Peer: leaf.Name, Label: cmp.Or(leafs[i].Label, label),
			Socket: snapshot.Socket{ID: leaf.ID, Port: leaf.Port}, Traffic: leaf.traffic(),
		}
	}
	// A connection that has not logged in has no account.
	return slices.DeleteFunc(leafs, func(l snapshot.Leaf) bool { return l.Account == "" })
}

// DropLongNames says why it left out a leaf, if it did. A leaf chooses its own name, so one must not cost the others.
func (w *Leafz) DropLongNames() (why error) {
	kept := w.Leafs[:0]
	for _, leaf := range w.Leafs {
		if checkNames(leaf.Name, leaf.Account, leaf.IP) == nil {
			kept = append(kept, leaf)
		} else {
			why = errLongName
		}
	}
	w.Leafs = kept
	return why
}
