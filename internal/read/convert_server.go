package read

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/natslag/natslag/internal/snapshot"
)

// unnamed reports whether a server's name is its id, which it gets anew at each start.
func unnamed(name string) bool { return name == "" || nkeys.IsValidPublicServerKey(name) }

// atLeast compares a server version with 2.minor.
func atLeast(version string, minor int) bool {
	var haveMajor, haveMinor int
	if _, err := fmt.Sscanf(version, "%d.%d", &haveMajor, &haveMinor); err != nil {
		return false
	}
	return haveMajor > 2 || haveMajor == 2 && haveMinor >= minor
}

func promotes(version string) bool { return atLeast(version, 12) }

// label is the server's stable tag. reachedAt is the host that the collector dialled, if any.
func (v *wireVarz) label(reachedAt string) string {
	if !unnamed(v.Name) {
		return v.Name
	}
	host := v.Host
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = reachedAt
	}
	if host == "" {
		return v.ID
	}
	return net.JoinHostPort(host, strconv.Itoa(v.Port))
}

func (v *wireVarz) server(reachedAt string, notes *findings) *snapshot.Server {
	label := v.label(reachedAt)
	server := &snapshot.Server{
		ID: v.ID, Name: cmp.Or(v.Name, v.ID), Label: label,
		Site:           snapshot.Site{Cluster: label},
		Standalone:     v.Cluster.Port == 0 && v.Gateway.Name == "",
		NamesConsumers: atLeast(v.Version, 14),
		Promotes:       promotes(v.Version),
		Cores:          v.Cores,
		Routed:         v.Routed,
		Stats: snapshot.ServerStats{
			SlowConsumers: notes.figure(v.SlowConsumers, "slow consumers", label),
			SlowGateways:  notes.figure(v.SlowStats.Gateways, "slow gateways", label),
			SlowRoutes:    notes.figure(v.SlowStats.Routes, "slow routes", label),
			SlowLeafs:     notes.figure(v.SlowStats.Leafs, "slow leafs", label),
			SlowClients:   notes.figure(v.SlowStats.Clients, "slow clients", label),
			Connections:   notes.figure(v.Connections, "connections", label),
			MemBytes:      notes.figure(v.Mem, "memory", label),
		},
	}
	if !server.Standalone {
		server.Site.Cluster = cmp.Or(v.Cluster.Name, v.Gateway.Name, label)
	}
	if v.JetStream.Config != nil {
		server.JetStream, server.Site.Domain = true, v.JetStream.Config.Domain
	}
	if v.CPU != nil && *v.CPU >= 0 {
		server.Stats.CPUPercent = snapshot.Known(*v.CPU)
	}
	if !v.Start.IsZero() && !v.Now.Before(v.Start) {
		server.Uptime = snapshot.Known(v.Now.Sub(v.Start))
	}
	for _, gateway := range v.Gateway.Gateways {
		// The list can include the server's own cluster.
		if gateway.Name != "" && gateway.Name != v.Gateway.Name {
			server.GatewayNames = append(server.GatewayNames, gateway.Name)
		}
	}
	for _, remote := range v.Leaf.Remotes {
		if len(remote.URLs) > 0 {
			server.LeafRemotes = append(server.LeafRemotes, remote.remote())
		}
	}
	return server
}

const globalAccount = "$G"

// remote labels a hub by a configured address: the hub server that answers can change.
func (r wireLeafRemote) remote() snapshot.LeafRemote {
	_, address := splitUserInfo(slices.Min(r.URLs))
	return snapshot.LeafRemote{Account: cmp.Or(r.Account, globalAccount), Label: address}
}

func (j *wireJsz) addStats(server *snapshot.Server, version string, notes *findings) {
	server.Stats.APITotal = notes.figure(j.API.Total, "API total", server.Label)
	server.Stats.APIErrors = notes.figure(j.API.Errors, "API errors", server.Label)
	// 2.9 does not count it.
	if atLeast(version, 10) {
		server.Stats.APIInflight = notes.figure(&j.API.Inflight, "API inflight", server.Label)
	}
	if j.Meta != nil {
		server.MetaLeader, server.MetaSize = j.Meta.Leader, j.Meta.Size
		server.Stats.MetaPending = notes.figure(j.Meta.Pending, "meta pending", server.Label)
	}
}

func (w wireTraffic) traffic() snapshot.Traffic {
	rtt, err := time.ParseDuration(w.RTT)
	return snapshot.Traffic{
		RTT:     snapshot.Maybe[time.Duration]{Value: rtt, Known: err == nil && rtt > 0},
		InBytes: w.InBytes, OutBytes: w.OutBytes,
	}
}

func (w *wireGatewayz) gateways() []snapshot.Gateway {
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

func (w *wireLeafz) leafs(remotes []wireLeafRemote) []snapshot.Leaf {
	free := map[string][]wireLeafRemote{}
	for _, remote := range remotes {
		if account := cmp.Or(remote.Account, globalAccount); len(remote.URLs) > 0 {
			free[account] = append(free[account], remote)
		}
	}
	leafs := make([]snapshot.Leaf, len(w.Leafs))
	// Pair each dialled connection with its configured remote, by the best match first.
	for _, matches := range []func(wireLeaf, string) bool{
		func(l wireLeaf, url string) bool { return url == net.JoinHostPort(l.IP, strconv.Itoa(l.Port)) },
		func(l wireLeaf, url string) bool {
			_, port, _ := net.SplitHostPort(url)
			return port == strconv.Itoa(l.Port)
		},
		func(l wireLeaf, _ string) bool { return l.Spoke == nil || *l.Spoke },
	} {
		for i, leaf := range w.Leafs {
			if leafs[i].Label != "" {
				continue
			}
			own := free[leaf.Account]
			at := slices.IndexFunc(own, func(r wireLeafRemote) bool {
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
		if unnamed(label) {
			label = leaf.IP
		}
		leafs[i] = snapshot.Leaf{Account: leaf.Account, Peer: leaf.Name, Label: cmp.Or(leafs[i].Label, label), Traffic: leaf.traffic()}
	}
	// A connection that has not logged in has no account.
	return slices.DeleteFunc(leafs, func(l snapshot.Leaf) bool { return l.Account == "" })
}

func (w *wireAccountz) imports() []snapshot.Import {
	imports := []snapshot.Import{}
	for _, one := range w.Account.Imports {
		if one.Invalid {
			continue
		}
		converted := snapshot.Import{
			Service: one.Type == "service", Account: one.Account,
			Local: cmp.Or(one.Local, one.Subject), Remote: one.Subject,
		}
		if converted.Service && one.Local == "" && one.To != "" {
			// The older form has the local subject in `subject`.
			converted.Remote = one.To
		}
		imports = append(imports, converted)
	}
	return imports
}
