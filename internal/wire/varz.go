package wire

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Varz is a server's description of itself.
type Varz struct {
	ID      string    `json:"server_id"`
	Name    string    `json:"server_name"`
	Version string    `json:"version"`
	Host    string    `json:"host"`
	Port    int       `json:"port"`
	Start   time.Time `json:"start"`
	Now     time.Time `json:"now"`
	// ConfigLoaded changes at a reload.
	ConfigLoaded time.Time `json:"config_load_time"`

	MaxPayload    int64    `json:"max_payload"`
	Cores         int      `json:"cores"`
	CPU           *float64 `json:"cpu"`
	Mem           *number  `json:"mem"`
	Connections   *number  `json:"connections"`
	Routed        int      `json:"remotes"`
	LeafCount     int      `json:"leafnodes"`
	SlowConsumers *number  `json:"slow_consumers"`
	SlowStats     struct {
		Clients  *number `json:"clients"`
		Routes   *number `json:"routes"`
		Gateways *number `json:"gateways"`
		Leafs    *number `json:"leafs"`
	} `json:"slow_consumer_stats"`
	StaleStats struct {
		Leafs *number `json:"leafs"`
	} `json:"stale_connection_stats"`

	Cluster struct {
		Name string `json:"name"`
		Port int    `json:"cluster_port"`
	} `json:"cluster"`
	Gateway struct {
		Name     string        `json:"name"`
		Gateways []gatewayName `json:"gateways"`
	} `json:"gateway"`
	Leaf struct {
		Remotes []leafRemote `json:"remotes"`
	} `json:"leaf"`
	JetStream struct {
		Config *struct {
			Domain string `json:"domain"`
		} `json:"config"`
		Stats struct {
			API apiStats `json:"api"`
		} `json:"stats"`
	} `json:"jetstream"`
}

type gatewayName struct {
	Name string `json:"name"`
}

// number is a count that may be wrong, and then out of int64's range.
type number = float64

type leafRemote struct {
	Account string   `json:"local_account"`
	URLs    []string `json:"urls"`
}

type apiStats struct {
	Total  *number `json:"total"`
	Errors *number `json:"errors"`
	// Inflight is left out at zero.
	Inflight number `json:"inflight"`
}

// Unnamed reports whether a server's name is its id, which it gets anew at each start.
func Unnamed(name string) bool { return name == "" || nkeys.IsValidPublicServerKey(name) }

// AtLeast compares a server version with 2.minor.
func AtLeast(version string, minor int) bool {
	var haveMajor, haveMinor int
	if _, err := fmt.Sscanf(version, "%d.%d", &haveMajor, &haveMinor); err != nil {
		return false
	}
	return haveMajor > 2 || haveMajor == 2 && haveMinor >= minor
}

// Promotes reports whether a server of that version can make a mirror a stream of its own.
func Promotes(version string) bool { return AtLeast(version, 12) }

// label is the server's stable tag. reachedAt is the host that the collector dialled, if any.
func (v *Varz) label(reachedAt string) string {
	if !Unnamed(v.Name) {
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

// Server has all that varz tells of it.
func (v *Varz) Server(reachedAt string, warnings *findings.List) *snapshot.Server {
	label := v.label(reachedAt)
	server := &snapshot.Server{
		ID: v.ID, Name: cmp.Or(v.Name, v.ID), Label: label,
		Site:              snapshot.Site{Cluster: label},
		Standalone:        v.Cluster.Port == 0 && v.Gateway.Name == "",
		NamesConsumers:    AtLeast(v.Version, 14),
		TellsIdentity:     AtLeast(v.Version, 15),
		Promotes:          Promotes(v.Version),
		Cores:             v.Cores,
		Routed:            v.Routed,
		MaxPayload:        uint64(max(v.MaxPayload, 0)),
		ChecksLeafPayload: AtLeast(v.Version, 11),
		Stats: snapshot.ServerStats{
			SlowConsumers: figure(warnings, v.SlowConsumers, "slow consumers", label),
			SlowGateways:  figure(warnings, v.SlowStats.Gateways, "slow gateways", label),
			SlowRoutes:    figure(warnings, v.SlowStats.Routes, "slow routes", label),
			SlowLeafs:     figure(warnings, v.SlowStats.Leafs, "slow leafs", label),
			SlowClients:   figure(warnings, v.SlowStats.Clients, "slow clients", label),
			StaleLeafs:    figure(warnings, v.StaleStats.Leafs, "stale leafs", label),
			Connections:   figure(warnings, v.Connections, "connections", label),
			MemBytes:      figure(warnings, v.Mem, "memory", label),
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

// NamesGateway reports whether the server is configured to reach that cluster.
func (v *Varz) NamesGateway(name string) bool {
	return name != "" && slices.Contains(v.Gateway.Gateways, gatewayName{name})
}

const globalAccount = "$G"

// remote labels a hub by a configured address: the hub server that answers can change.
func (r leafRemote) remote() snapshot.LeafRemote {
	address := slices.Min(r.URLs)
	// What comes before an @ is a login.
	address = address[strings.LastIndex(address, "@")+1:]
	return snapshot.LeafRemote{Account: cmp.Or(r.Account, globalAccount), Label: address}
}
