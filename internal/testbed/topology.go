package testbed

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Site is one cluster, or one standalone server.
type Site struct {
	Name    string
	Servers []*Server
	// User is in the account that has the site's streams.
	User string
}

// MonitorURLs lists the monitoring port of every server.
func (s *Site) MonitorURLs() []string {
	urls := make([]string, len(s.Servers))
	for i, server := range s.Servers {
		urls[i] = server.MonitorURL()
	}
	return urls
}

// URL lists every server as a seed of one connection.
func (s *Site) URL(user string) string {
	urls := make([]string, len(s.Servers))
	for i, server := range s.Servers {
		urls[i] = server.URL(user)
	}
	return strings.Join(urls, ",")
}

// Named finds one of the site's servers, or gives nil.
func (s *Site) Named(name string) *Server {
	if at := slices.IndexFunc(s.Servers, func(server *Server) bool { return server.Name == name }); at >= 0 {
		return s.Servers[at]
	}
	return nil
}

// Connect gives a client whose new streams are placed at this site.
func (s *Site) Connect(t T) *Client {
	t.Helper()
	client := Connect(t, s.URL(s.User))
	client.cluster = client.Conn.ConnectedClusterName()
	if len(s.Servers) == 1 && !strings.Contains(s.Servers[0].Config, "gateway") {
		client.cluster = ""
	}
	return client
}

// Stop ends all of the site's servers.
func (s *Site) Stop() {
	for _, server := range s.Servers {
		server.Stop()
	}
}

// Estate is a primary and a DR site, joined through proxies.
type Estate struct {
	Primary, DR *Site
	// External is what a link at the DR site needs to reach the primary. It is nil across gateways.
	External *jetstream.ExternalStream
	Proxies  []*Proxy
}

// MonitorURLs lists the monitoring port of every server of both sites.
func (e *Estate) MonitorURLs() []string {
	return slices.Concat(e.Primary.MonitorURLs(), e.DR.MonitorURLs())
}

// Source describes a link from the DR site to one of the primary's streams.
func (e *Estate) Source(origin string) *jetstream.StreamSource {
	return &jetstream.StreamSource{Name: origin, External: e.External}
}

// Each applies a fault, such as (*Proxy).Cut, to every connection between the sites.
func (e *Estate) Each(fault func(*Proxy)) {
	for _, proxy := range e.Proxies {
		fault(proxy)
	}
}

// startCluster starts servers called name-1 and so on. more gives the rest of each one's config.
func startCluster(t T, name string, size int, spec Spec, more func(i int) string) *Site {
	t.Helper()
	ports, routes := make([]int, size), make([]string, size)
	for i := range ports {
		ports[i] = FreePort(t)
		routes[i] = fmt.Sprintf("%q", "nats://"+Loopback(ports[i]))
	}
	site := &Site{Name: name, User: "app"}
	for i, port := range ports {
		one := spec
		one.Name = fmt.Sprintf("%s-%d", name, i+1)
		one.Config += fmt.Sprintf("\ncluster { name: %q, listen: %q, routes: [%s] }\n%s", name, Loopback(port), strings.Join(routes, ", "), more(i))
		site.Servers = append(site.Servers, Start(t, one))
	}
	return site
}

// metaLeader names the leader, once the servers are all in one meta group that has one.
func metaLeader(servers []*Server) (leader string, formed bool) {
	for i, server := range servers {
		var jsz struct {
			Meta struct {
				Leader   string     `json:"leader"`
				Replicas []struct{} `json:"replicas"`
			} `json:"meta_cluster"`
		}
		if server.Get("/jsz", &jsz) != nil || i > 0 && jsz.Meta.Leader != leader {
			return "", false
		}
		leader = jsz.Meta.Leader
		formed = formed || server.Name == leader && len(jsz.Meta.Replicas) >= len(servers)-1
	}
	return leader, formed
}

// MetaLeader waits for the meta group's leader, and names it.
func MetaLeader(t T, servers ...*Server) (leader string) {
	t.Helper()
	WaitFor(t, "a meta leader", func() (formed bool) {
		leader, formed = metaLeader(servers)
		return formed
	})
	return leader
}

// formMetaGroup starts new servers over if they do not all join. On 2.10 a small supercluster
// sometimes never forms.
func formMetaGroup(t T, servers []*Server) {
	t.Helper()
	const twoElections = 20 * time.Second
	began := time.Now()
	WaitFor(t, "the meta group", func() bool {
		_, formed := metaLeader(servers)
		if !formed && time.Since(began) > twoElections {
			for _, server := range servers {
				server.Stop()
				Must(t, os.RemoveAll(server.Store()))
			}
			for _, server := range servers {
				server.Start()
			}
			began = time.Now()
		}
		return formed
	})
}

// NewCluster starts one cluster.
func NewCluster(t T, name string, size int, spec Spec) *Site {
	t.Helper()
	site := startCluster(t, name, size, spec, func(int) string { return "" })
	formMetaGroup(t, site.Servers)
	return site
}

// NewSupercluster starts the clusters "primary" and "dr", joined by gateways.
func NewSupercluster(t T, primarySize, drSize int, spec Spec) *Estate {
	t.Helper()
	estate := &Estate{}
	names, sizes := []string{"primary", "dr"}, []int{primarySize, drSize}
	var ports [2][]int
	var proxies [2][]*Proxy
	var remotes []string
	for side, size := range sizes {
		var urls []string
		for range size {
			port := FreePort(t)
			proxy := NewProxy(t, port)
			ports[side], proxies[side] = append(ports[side], port), append(proxies[side], proxy)
			urls = append(urls, fmt.Sprintf("%q", "nats://"+Loopback(proxy.Port)))
		}
		remotes = append(remotes, fmt.Sprintf("{name: %q, urls: [%s]}", names[side], strings.Join(urls, ", ")))
	}
	var sites [2]*Site
	for side, size := range sizes {
		sites[side] = startCluster(t, names[side], size, spec, func(i int) string {
			// Without `advertise`, gossip finds a way round the proxy.
			return fmt.Sprintf("gateway { name: %q, listen: %q, advertise: %q, gateways: [%s] }",
				names[side], Loopback(ports[side][i]), Loopback(proxies[side][i].Port), strings.Join(remotes, ", "))
		})
	}
	estate.Primary, estate.DR, estate.Proxies = sites[0], sites[1], slices.Concat(proxies[0], proxies[1])
	all := slices.Concat(sites[0].Servers, sites[1].Servers)
	formMetaGroup(t, all)
	for _, server := range all {
		WaitFor(t, "the gateways", func() bool {
			var gatewayz struct {
				Outbound map[string]struct{} `json:"outbound_gateways"`
			}
			return server.Get("/gatewayz", &gatewayz) == nil && len(gatewayz.Outbound) > 0
		})
	}
	return estate
}
