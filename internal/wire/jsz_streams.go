package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Streams is what one server lists in /jsz.
type Streams struct {
	// Replicas is sorted by key.
	Replicas []*Replica
	Accounts []snapshot.Account
	// Skipped says why streams were left out.
	Skipped []string
}

// ReadStreams decodes the server's /jsz as it arrives. Whole configs cost a second pass over each row.
func ReadStreams(body io.Reader, limit int64, wholeConfigs WholeConfigs, server *snapshot.Server, warnings *findings.List) (*Jsz, Streams, error) {
	rows := &streamVisitor{
		server: server, holders: []*snapshot.Server{server}, warnings: warnings, wholeConfigs: wholeConfigs,
		maxLinks: int(max(limit, DefaultReplyLimit) / minLinkBytes),
	}
	jsz, err := walkJsz(body, limit, rows)
	switch {
	case err != nil:
		return nil, Streams{}, err
	case rows.links > rows.maxLinks:
		return nil, Streams{}, fmt.Errorf("the reply has more links than max_reply_size allows (%d)", rows.maxLinks)
	}
	slices.SortFunc(rows.Replicas, func(a, b *Replica) int { return a.Key.Compare(&b.Key) })
	rows.Skipped = rows.skipped.Lines()
	switch {
	case jsz.Disabled:
		rows.Skipped = append(rows.Skipped, "JetStream is configured but not running")
	case len(rows.Skipped) == 0 && len(rows.Replicas) == 0 && jsz.Streams > 1:
		rows.Skipped = []string{"it counts streams but lists none; is a proxy dropping the query?"}
	}
	return jsz, rows.Streams, nil
}

type streamVisitor struct {
	Streams
	server   *snapshot.Server
	holders  []*snapshot.Server
	warnings *findings.List
	skipped  findings.List

	wholeConfigs WholeConfigs
	// rows wait for their account, whose name may come after them.
	rows []*jszRow
	// Past maxLinks, no more rows are kept.
	links, maxLinks int
}

type jszRow struct {
	streamRow
	whole *snapshot.WholeConfig
}

func (v *streamVisitor) stream(data []byte) {
	row := &jszRow{}
	err := Decode(data, &row.streamRow)
	if err == nil {
		err = row.check()
	}
	if err != nil {
		v.skipped.Add(Skipped(cmp.Or(row.Name, nameIn(data)), err))
		return
	}
	v.links += row.countLinks()
	if v.links > v.maxLinks {
		return
	}
	if v.wholeConfigs.include(row.Config) {
		row.whole = new(wholeConfigIn(data))
	}
	v.rows = append(v.rows, row)
}

func (v *streamVisitor) account(id, name string, storage snapshot.Storage) {
	rows := v.rows
	v.rows = nil
	if id == "" || checkNames(id, name) != nil {
		if len(rows) > 0 {
			v.skipped.Addf("skipped the streams of an account with no id, or a name of over %d bytes", maxNameBytes)
		}
		return
	}
	v.Accounts = append(v.Accounts, snapshot.Account{ID: id, Name: name})
	// The server lists them at random, and all that follows goes through them by name.
	slices.SortFunc(rows, func(a, b *jszRow) int { return strings.Compare(a.Name, b.Name) })
	v.Replicas = slices.Grow(v.Replicas, len(rows))
	replicas := make([]Replica, len(rows))
	for i, row := range rows {
		replica := &replicas[i]
		*replica = row.replica(row.Cluster.claimBy(v.server.Name, !v.server.Standalone), v.warnings)
		replica.Key.Scope, replica.AccountName = snapshot.Scope{Site: v.server.Site, Account: id}, name
		replica.Holders, replica.AccountStorage = v.holders, &storage
		if row.whole != nil {
			replica.Config.Whole = *row.whole
		}
		if replica.claim.role(0) == snapshot.Leader {
			replica.LeaderID = v.server.ID
		}
		v.Replicas = append(v.Replicas, replica)
	}
}

// nameIn gives the start of a row's name without decoding it, as the JSON spells it. It is the row's first value.
func nameIn(row []byte) string {
	parts := bytes.SplitN(row[:min(len(row), 2*maxQuoteBytes)], []byte(`"`), 5)
	if len(parts) < 4 || string(parts[1]) != "name" {
		return ""
	}
	return string(parts[3][:min(len(parts[3]), maxQuoteBytes)])
}
