package read

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// rowReader converts one server's streams as they arrive.
type rowReader struct {
	server  *snapshot.Server
	holders []*snapshot.Server
	notes   *findings
	// wire and mirror are decoded into for each row.
	wire   wireStream
	mirror wireLinkStatus

	table *rowTable
	all   []*streamRow
	// owned counts the rows that have their account, and whole is true until one is lost.
	owned int
	whole bool
	// Past mostLinks, no more rows are kept.
	links, mostLinks int
}

func (r *rowReader) miss(why string) {
	r.whole = false
	r.notes.miss("server %q: %s", r.server.Label, why)
}

func skipped(name string, why error) string {
	if errors.Is(why, errWrongShape) {
		why = errors.New("it could not be decoded")
	}
	return fmt.Sprintf("skipped the stream %q: %v", words.Clip(name, longestQuote), why)
}

// nameIn gives the start of a row's name without decoding it, as the JSON spells it. It is the row's first value.
func nameIn(row []byte) string {
	parts := bytes.SplitN(row[:min(len(row), 2*longestQuote)], []byte(`"`), 5)
	if len(parts) < 4 || string(parts[1]) != "name" {
		return ""
	}
	return string(parts[3][:min(len(parts[3]), longestQuote)])
}

func (r *rowReader) stream(account string, data []byte) {
	r.wire, r.mirror = wireStream{Mirror: &r.mirror}, wireLinkStatus{}
	wire := &r.wire
	err := decode(data, wire)
	if err == nil {
		err = wire.check()
	}
	if err != nil {
		r.miss(skipped(cmp.Or(wire.Name, nameIn(data)), err))
		return
	}
	if r.links += wire.countLinks(); r.links > r.mostLinks {
		return
	}
	row := r.table.take(accountStream{account, wire.Name})
	r.all, row.Holders = append(r.all, row), r.holders
	// A name that stays the same string compares at once.
	wire.Name = cmp.Or(row.Key.Name, wire.Name)
	switch {
	case r.server.Standalone || wire.Cluster.ledBy(r.server.Name):
		row.Role, row.LeaderID = snapshot.Leader, r.server.ID
	case wire.Cluster.Leader != "" && wire.Cluster.Leader != r.server.Name:
		row.Role = snapshot.Follower
	}
	wire.fill(&row.Stream, r.notes)
	if wire.Config != nil {
		row.Config = wire.Config.config(r.notes)
	}
	for _, replica := range wire.Cluster.Replicas {
		row.peers = append(row.peers, replica.Name)
	}
}

func (r *rowReader) account(id, name string) {
	if id != "" && checkNames(id, name) == nil {
		r.server.Accounts = append(r.server.Accounts, snapshot.Account{ID: id, Name: name})
	} else if r.owned < len(r.all) {
		r.all = r.all[:r.owned]
		r.miss(fmt.Sprintf("skipped the streams of an account with no id, or a name of over %d bytes", longestName))
	}
	for ; r.owned < len(r.all); r.owned++ {
		row := r.all[r.owned]
		row.Key.Scope, row.AccountName = snapshot.Scope{Site: r.server.Site, Account: id}, name
	}
}
