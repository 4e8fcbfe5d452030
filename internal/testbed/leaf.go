package testbed

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// LeafSpec is what differs between leaf estates.
type LeafSpec struct {
	// A size above 1 makes that site a cluster.
	PrimarySize, DRSize int
	// PrimaryProgram and DRProgram give the sites their own versions. See Spec.Program.
	PrimaryProgram, DRProgram string
	// ShareSystem joins the system accounts too.
	ShareSystem bool
	// PrimaryAuth replaces the primary's accounts. It must have the users "app" and "leaf".
	PrimaryAuth string
	// Config is added to every server's.
	Config string
}

// PrimaryAuth is the default for a leaf estate's primary, with more config for the user "leaf".
func PrimaryAuth(leafUser string) string {
	return Accounts(fmt.Sprintf("APP { jetstream: enabled, users: [%s, {user: leaf, password: %q\n%s\n}] }", User("app"), Password, leafUser))
}

// NewLeafEstate starts the site "primary" in domain "primary", and "dr" as its leaf in domain "dr".
// The leaf joins the primary's account APP with its own account BACKUP. Both have the user "app".
func NewLeafEstate(t T, spec LeafSpec) *Estate {
	t.Helper()
	// Compression would defeat a throttle. 2.9 has none.
	compression := ""
	if AtLeast(t, 10) {
		compression = ", compression: off"
	}
	estate := &Estate{External: &jetstream.ExternalStream{APIPrefix: "$JS.primary.API"}}
	hub := Spec{Name: "primary", Domain: "primary", Auth: cmp.Or(spec.PrimaryAuth, PrimaryAuth("")), Config: spec.Config, Program: spec.PrimaryProgram}
	estate.Primary = startSite(t, spec.PrimarySize, hub, func(int) string {
		port := FreePort(t)
		proxy := NewProxy(t, port)
		estate.Proxies = append(estate.Proxies, proxy)
		return fmt.Sprintf("leafnodes { listen: %q, advertise: %q%s }", Loopback(port), Loopback(proxy.Port), compression)
	})

	remote := func(user, account string) string {
		urls := make([]string, len(estate.Proxies))
		for i, proxy := range estate.Proxies {
			urls[i] = fmt.Sprintf(`"nats://%s:%s@%s"`, user, Password, Loopback(proxy.Port))
		}
		return fmt.Sprintf("{urls: [%s], account: %s}", strings.Join(urls, ", "), account)
	}
	remotes := []string{remote("leaf", "BACKUP")}
	if spec.ShareSystem {
		remotes = append(remotes, remote("sys", "SYS"))
	}
	leaf := Spec{Name: "dr", Domain: "dr", Auth: Accounts(Account("BACKUP", "app", "")), Config: spec.Config, Program: spec.DRProgram}
	estate.DR = startSite(t, spec.DRSize, leaf, func(int) string { return fmt.Sprintf("leafnodes { remotes: [%s] }", strings.Join(remotes, ", ")) })
	WaitFor(t, "the leaf connections", func() bool {
		var leafz struct {
			Leafs []struct {
				Subscriptions int `json:"subscriptions"`
			} `json:"leafs"`
		}
		return estate.DR.Servers[0].Get("/leafz", &leafz) == nil && len(leafz.Leafs) == len(remotes) && leafz.Leafs[0].Subscriptions > 0
	})
	return estate
}

// startSite starts a cluster, or one server in none, under the spec's name.
func startSite(t T, size int, spec Spec, more func(i int) string) *Site {
	t.Helper()
	if size > 1 {
		site := startCluster(t, spec.Name, size, spec, more)
		formMetaGroup(t, site.Servers)
		return site
	}
	spec.Config += "\n" + more(0)
	return &Site{Name: spec.Name, User: "app", Servers: []*Server{Start(t, spec)}}
}
