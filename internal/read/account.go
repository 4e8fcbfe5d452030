package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// accountReader reads an ordinary user's streams through one JetStream API prefix. Several can share a connection.
type accountReader struct {
	clock  *transport.Clock
	prefix string
	js     *transport.JetStream
	// known is what the account had, to ask for by name when JetStream cannot list it.
	known        map[string]placement
	wholeConfigs wholeConfigCache
	// answered is true once the prefix has led to a JetStream.
	answered bool
}

// placement is where a stream was when it last answered. It is zero for one that never has.
type placement struct {
	cluster    string
	replicated bool
}

// use starts afresh with a connection whose peer may have changed.
func (a *accountReader) use(conn *transport.Conn) {
	a.js = &transport.JetStream{Conn: conn, Clock: a.clock, Prefix: a.prefix}
}

// read gives nil, and no error, where there is no JetStream.
func (a *accountReader) read(ctx context.Context, result *reading) (*view.Account, error) {
	conn, ownAPI := a.js.Conn, a.prefix == snapshot.LocalAPI
	if a.js.IsStandalone() && ownAPI && conn.User.AccountIsSure && result.listed.await(ctx, conn.Peer.ID) {
		// Monitoring data has the streams, so only check that the connection is alive.
		if conn.FlushWithContext(ctx) != nil {
			return nil, transport.ErrNoReply
		}
		account := a.newAccount()
		account.ShownBy = conn.Peer.ID
		return account, nil
	}

	readWhole := result.WholeConfigs != wire.OfNoStream && a.wholeConfigs.due(time.Now())
	found, listErr := a.js.Streams(ctx, slices.AppendSeq(slices.Clone(result.LikelyStreams), maps.Keys(a.known)), readWhole)
	if errors.Is(listErr, nats.ErrNoResponders) && len(a.known)+len(found.Infos) == 0 && ownAPI && !conn.Peer.HasJetStream {
		result.warnings.Add("this server has no JetStream, so there are no streams to read")
		return nil, nil //nolint:nilnil // There is no account to show, and nothing is wrong.
	}
	account := a.newAccount()
	account.Listing.Complete = listErr == nil && len(found.Skipped) == 0
	a.known = a.noteSilent(found, listErr == nil, &account.Listing)
	if err := a.whyDown(found, listErr, result.Hints); err != nil {
		return nil, err
	}
	a.answered = true
	if listErr != nil {
		result.markIncomplete("cannot list streams, so only known ones were read: %v", listErr)
	}
	result.missed.Add(found.Skipped...)
	if readWhole {
		a.wholeConfigs = newWholeConfigCache(found, time.Now())
	}
	for name, info := range found.Infos {
		a.addStream(account, info, a.wholeConfigs.byStream[name], &result.warnings)
	}
	return account, nil
}

func (a *accountReader) addStream(account *view.Account, info transport.StreamInfo, whole snapshot.WholeConfig, warnings *findings.List) {
	stream := a.convert(info, warnings)
	stream.Config.Whole = whole
	account.Streams = append(account.Streams, stream)
	if site := stream.Key.Site; wire.Unnamed(site.Cluster) && site.Cluster != a.js.Conn.Peer.Name {
		account.Labels[site.Cluster] = cmp.Or(site.Domain, a.prefix)
	}
}

// whyDown is nil if the user could list its streams or, failing that, read some by name.
func (a *accountReader) whyDown(found *transport.StreamList, listErr error, hints Hints) error {
	domain, isDomain := snapshot.DomainOf(a.prefix)
	switch {
	case errors.Is(listErr, transport.ErrDenied):
		return listErr
	case len(found.Infos) > 0:
		return nil
	case errors.Is(listErr, nats.ErrNoResponders):
		answeredBefore := a.answered || hints.HasRead(domain)
		if isDomain && answeredBefore {
			return fmt.Errorf("domain %s answered before, and is not connected now (%w)", domain, listErr)
		}
		return fmt.Errorf("JetStream does not answer on %s: check jetstream_domain or api_prefix, and that the account has JetStream (%w)", a.prefix, listErr)
	case listErr != nil:
		return fmt.Errorf("cannot list streams: %w", listErr)
	}
	for _, err := range found.Failed {
		if errors.Is(err, transport.ErrDenied) {
			return err
		}
	}
	return nil
}

func (a *accountReader) newAccount() *view.Account {
	peer, user := a.js.Conn.Peer, a.js.Conn.User
	account := &view.Account{
		Listing: snapshot.Listing{
			From: snapshot.Scope{Site: snapshot.Site{Domain: peer.Domain, Cluster: cmp.Or(peer.Cluster, peer.Name)}, Account: user.Account},
			API:  a.prefix, Standalone: a.js.IsStandalone(), Promotes: wire.Promotes(peer.Version),
			Silent: map[string]bool{}, Leaderless: map[string]bool{}, AccountName: user.AccountName,
		},
		Server: peer.Name,
		// Behind a prefix the account can have another name, and 2.9 does not tell it at all.
		MayBeRenamed: !a.js.IsLocal() || a.prefix != snapshot.LocalAPI || user.Account == "",
		Labels:       map[string]string{},
	}
	if wire.Unnamed(peer.Name) {
		account.Labels[peer.Name] = net.JoinHostPort(peer.Host, peer.Port)
	}
	return account
}

// noteSilent puts the streams that exist and did not answer in the listing, and gives all that are now known.
func (a *accountReader) noteSilent(found *transport.StreamList, listed bool, listing *snapshot.Listing) map[string]placement {
	known := make(map[string]placement, len(found.Infos))
	for name, info := range found.Infos {
		known[name] = placement{info.Cluster.Name, info.Config.Replicas > 1}
	}
	for name, err := range found.Failed {
		was, existed := a.known[name]
		exists := existed || slices.Contains(found.Named, name)
		if !exists || wire.HasCode(err, snapshot.CodeStreamNotFound) {
			continue
		}
		known[name], listing.Silent[name] = was, true
		// Without a meta leader, a stream beyond a cut gets the same answer as one with no leader.
		reachable := listed || was.cluster == a.js.Conn.Peer.Cluster
		listing.Leaderless[name] = wire.HasCode(err, wire.CodeUnavailable) && was.replicated && reachable
	}
	return known
}

func (a *accountReader) convert(info transport.StreamInfo, warnings *findings.List) *snapshot.Stream {
	peer, user := a.js.Conn.Peer, a.js.Conn.User
	stream := info.Stream(info.Window, warnings)
	// A standalone server is a site by itself. A list may not name it, but only the connected one is asked for lists.
	var site snapshot.Site
	if a.js.IsLocal() {
		site = snapshot.Site{Domain: peer.Domain, Cluster: cmp.Or(info.Cluster.Name, peer.Name)}
		if cmp.Or(info.Cluster.Leader, site.Cluster) == peer.Name {
			// A standalone server's list does not tell its level.
			stream.LeaderID, stream.Config.TellsIdentity = peer.ID, wire.AtLeast(peer.Version, 15)
		}
		if site.Cluster == cmp.Or(peer.Cluster, peer.Name) && !wire.AtLeast(peer.Version, 14) {
			// A list may have no level, and the servers of one cluster mostly run one version.
			stream.Config.DropsWhenSent = true
		}
	} else {
		asked, _ := snapshot.DomainOf(a.prefix)
		site.Domain = cmp.Or(info.Domain, asked)
		site.Cluster = cmp.Or(info.Cluster.Name, info.Cluster.Leader, site.Domain, a.prefix)
	}
	stream.Key.Scope, stream.AccountName = snapshot.Scope{Site: site, Account: user.Account}, user.AccountName
	return stream
}
