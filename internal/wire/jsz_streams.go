package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Streams is what one server lists in /jsz.
type Streams struct {
	Replicas []*Replica
	Accounts []snapshot.Account
	// Skipped says why streams were left out.
	Skipped []string
}

// ReadStreams decodes the server's /jsz as it arrives. Whole configs cost a second pass over each row.
func ReadStreams(body io.Reader, limit int64, wholeConfigs bool, server *snapshot.Server, warnings *findings.List) (*Jsz, Streams, error) {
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

	wholeConfigs bool
	// row is decoded into for each stream.
	row streamRow
	// owned counts the replicas that have their account.
	owned int
	// Past maxLinks, no more rows are kept.
	links, maxLinks int
}

func (v *streamVisitor) stream(data []byte) {
	v.row = streamRow{}
	row := &v.row
	err := Decode(data, row)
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
	replica := row.replica(row.Cluster.claimBy(v.server.Name, !v.server.Standalone), v.warnings)
	replica.Holders = v.holders
	if v.wholeConfigs && replica.Config != nil {
		replica.Config.Whole = wholeConfigIn(data)
	}
	if replica.claim.role(0) == snapshot.Leader {
		replica.LeaderID = v.server.ID
	}
	v.Replicas = append(v.Replicas, replica)
}

func (v *streamVisitor) account(id, name string, storage snapshot.Storage) {
	if id != "" && checkNames(id, name) == nil {
		v.Accounts = append(v.Accounts, snapshot.Account{ID: id, Name: name})
	} else if v.owned < len(v.Replicas) {
		v.Replicas = v.Replicas[:v.owned]
		v.skipped.Addf("skipped the streams of an account with no id, or a name of over %d bytes", maxNameBytes)
	}
	for _, replica := range v.Replicas[v.owned:] {
		replica.Key.Scope, replica.AccountName = snapshot.Scope{Site: v.server.Site, Account: id}, name
		replica.AccountStorage = &storage
	}
	v.owned = len(v.Replicas)
}

// nameIn gives the start of a row's name without decoding it, as the JSON spells it. It is the row's first value.
func nameIn(row []byte) string {
	parts := bytes.SplitN(row[:min(len(row), 2*maxQuoteBytes)], []byte(`"`), 5)
	if len(parts) < 4 || string(parts[1]) != "name" {
		return ""
	}
	return string(parts[3][:min(len(parts[3]), maxQuoteBytes)])
}
