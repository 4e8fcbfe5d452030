package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sort"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
)

// accountReader reads an ordinary user's own streams through the JetStream API.
type accountReader struct {
	clock  *clock
	prefix string
	domain string
	likely []string
	// known is what the account had, to ask for by name when JetStream cannot list it.
	known map[string]placement
	// api is for one connection, which user stands for. serverNames has the standalone server behind each domain.
	api         *jetStreamAPI
	user        *user
	serverNames map[string]string
}

// placement is where a stream was when it last answered. It is zero for one that never has.
type placement struct {
	cluster    string
	replicated bool
}

// accountReading is an account's streams, before they are merged with the others.
type accountReading struct {
	api     *jetStreamAPI
	listing snapshot.Listing
	streams []*streamRow
	// shown stands in for streams where they are rows of monitoring data.
	shown []*streamRow
}

func newAccountReader(access Access, options Options) accountReader {
	prefix := cmp.Or(strings.TrimSuffix(access.APIPrefix, "."), snapshot.LocalAPI)
	if access.Domain != "" {
		prefix = "$JS." + access.Domain + ".API"
	}
	domain, _ := snapshot.DomainOf(prefix)
	return accountReader{clock: options.clock, prefix: prefix, domain: domain, likely: options.LikelyStreams, known: map[string]placement{}}
}

func (a *accountReader) read(ctx context.Context, conn *connection, user *user, result *reading) error {
	if a.user != user {
		a.api, a.user = &jetStreamAPI{conn: conn, clock: a.clock, prefix: a.prefix, publish: &user.publish}, user
	}
	js := a.api
	if user.account == "" {
		result.warn("the server does not say which account this user is in: set `account`, or allow $SYS.REQ.USER.INFO on 2.10 and later")
	}

	if js.way == sameServer && a.prefix == snapshot.LocalAPI && user.accountIsSure {
		if all, shown := result.shown.await(ctx, conn.peer.id); shown {
			return a.takeShown(ctx, all, result)
		}
	}

	found, listErr := a.list(ctx, js)
	if errors.Is(listErr, nats.ErrNoResponders) && len(a.known) == 0 && a.prefix == snapshot.LocalAPI && !conn.peer.hasJetStream {
		result.warn("this server has no JetStream, so there are no streams to read")
		return nil
	}
	listing := snapshot.Listing{Complete: listErr == nil, Silent: map[string]bool{}, Leaderless: map[string]bool{}}
	asked := a.askByName(ctx, js, found, &listing)
	if js.way == notKnown {
		js.learnWay(found)
	}
	switch {
	case errors.Is(listErr, nats.ErrNoResponders) && len(found.infos) == 0:
		return fmt.Errorf("JetStream does not answer on %s: check jetstream_domain or api_prefix, and that the account has JetStream (%w)", a.prefix, listErr)
	case errors.Is(listErr, errDenied):
		return listErr
	case listErr != nil && len(found.infos) == 0:
		return fmt.Errorf("cannot list streams: %w", listErr)
	case errors.Is(asked, errDenied) && len(found.infos) == 0:
		return asked
	case listErr != nil:
		result.miss("cannot list streams, so only known ones were read: %v", listErr)
	}
	if silent := slices.Sorted(maps.Keys(listing.Silent)); len(silent) > 0 {
		result.missNamed("%d of the streams did not answer, such as %q", len(silent), silent[0])
	}

	result.account = a.newReading(listing)
	a.convert(ctx, found, user, result)
	return nil
}

func (a *accountReader) newReading(listing snapshot.Listing) *accountReading {
	conn := a.api.conn
	site := snapshot.Site{Domain: conn.peer.domain, Cluster: cmp.Or(conn.peer.cluster, conn.peer.name)}
	listing.API, listing.From = a.prefix, snapshot.Scope{Site: site, Account: a.user.account}
	listing.Standalone, listing.Promotes = a.api.way == sameServer, promotes(conn.peer.version)
	return &accountReading{api: a.api, listing: listing}
}

// takeShown takes the account's streams from all those of its server, and only checks that the connection is alive.
func (a *accountReader) takeShown(ctx context.Context, all []*streamRow, result *reading) error {
	if a.api.conn.FlushWithContext(ctx) != nil {
		return errNoReply
	}
	from := sort.Search(len(all), func(i int) bool { return all[i].Key.Account >= a.user.account })
	to := sort.Search(len(all), func(i int) bool { return all[i].Key.Account > a.user.account })
	result.account = a.newReading(snapshot.Listing{Complete: true})
	result.account.shown = all[from:to]
	return nil
}

// list leaves part of the time for asking by name: without a meta leader it may never be answered.
func (a *accountReader) list(ctx context.Context, js *jetStreamAPI) (*streamList, error) {
	ctx, cancel := partOfTheTime(ctx, 3, 4)
	defer cancel()
	return js.list(ctx)
}

// askByName reads the streams that the list only named, or that an incomplete list may have missed.
func (a *accountReader) askByName(ctx context.Context, js *jetStreamAPI, found *streamList, listing *snapshot.Listing) error {
	wanted := found.names
	if !listing.Complete {
		wanted = slices.Concat(wanted, slices.Collect(maps.Keys(a.known)), a.likely)
	}
	wanted = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(wanted))), func(name string) bool { return found.infos[name] != nil })
	failed := js.describe(ctx, wanted, found)

	known := make(map[string]placement, len(found.infos))
	for name, info := range found.infos {
		known[name] = placement{info.Cluster.Name, info.Config.Replicas > 1}
	}
	var last error
	for name, err := range failed {
		last = err
		was, existed := a.known[name]
		if hasCode(err, snapshot.CodeStreamNotFound) || !existed && !slices.Contains(found.names, name) {
			continue
		}
		known[name], listing.Silent[name] = was, true
		// Without a meta leader, a stream beyond a cut gets the same answer as one with no leader.
		listing.Leaderless[name] = hasCode(err, codeUnavailable) && was.replicated &&
			(listing.Complete || was.cluster == js.conn.peer.cluster)
	}
	a.known = known
	return last
}

func (a *accountReader) convert(ctx context.Context, found *streamList, user *user, result *reading) {
	reading := result.account
	conn := reading.api.conn
	local := reading.api.way >= sameGroup
	a.serverNames = map[string]string{}
	for _, why := range found.odd {
		reading.listing.Complete = false
		result.miss("%s", why)
	}
	reading.streams = make([]*streamRow, 0, len(found.infos))
	for _, info := range found.infos {
		row := &streamRow{Stream: snapshot.Stream{
			AccountName: user.accountName,
			Config:      info.Config.config(&result.findings),
			Clock:       snapshot.Clock{Window: info.window, Now: snapshot.StampOf(info.Now)},
			Role:        snapshot.Leader,
		}}
		site := snapshot.Site{Domain: cmp.Or(info.Domain, a.domain), Cluster: info.Cluster.Name}
		if local {
			site.Domain = conn.peer.domain
		}
		if site.Cluster == "" {
			site.Cluster = a.standaloneName(ctx, reading.api, site.Domain, info)
		} else if info.Cluster.Leader == "" || !info.Cluster.hearsMajority() || lacksItsPeers(row.Config, len(info.Cluster.Replicas)) {
			row.Role = snapshot.Leaderless
		}
		if local && cmp.Or(info.Cluster.Leader, site.Cluster) == conn.peer.name {
			row.LeaderID = conn.peer.id
		}
		row.Key.Scope = snapshot.Scope{Site: site, Account: user.account}
		info.fill(&row.Stream, &result.findings)
		row.Replicated = row.Replicated || info.Config.Replicas > 1
		alignLinks(&row.Stream)
		reading.streams = append(reading.streams, row)
	}
}

// standaloneName gives the name of a server that is in no cluster. A list may not have it.
func (a *accountReader) standaloneName(ctx context.Context, js *jetStreamAPI, domain string, info *streamInfo) string {
	if js.way >= sameGroup {
		return js.conn.peer.name
	}
	if a.serverNames[domain] == "" && info.Cluster.Leader == "" {
		if described, err := js.info(ctx, info.Name); err == nil {
			info = described
		}
	}
	a.serverNames[domain] = cmp.Or(a.serverNames[domain], info.Cluster.Leader, domain, a.prefix)
	return a.serverNames[domain]
}

// stableLabel stands in for the name of an unnamed server whose monitoring data is not read.
func (r *accountReading) stableLabel(name, domain string) string {
	conn := r.api.conn
	if name != conn.peer.name {
		return cmp.Or(domain, r.api.prefix)
	}
	return net.JoinHostPort(conn.peer.host, conn.peer.port)
}
