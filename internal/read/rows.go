package read

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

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

	all []*streamRow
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

var firstName = regexp.MustCompile(`^\s*\{\s*"name":\s*"([^"]{0,200})`)

// nameIn names a row that is too large to decode.
func nameIn(row []byte) string {
	if match := firstName.FindSubmatch(row); match != nil {
		return string(match[1])
	}
	return ""
}

func (r *rowReader) stream(data []byte) {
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
	r.all = slices.Grow(r.all, 1)[:len(r.all)+1]
	row := r.all[len(r.all)-1]
	if row == nil {
		row = &streamRow{}
		r.all[len(r.all)-1] = row
	}
	*row = streamRow{Stream: snapshot.Stream{Links: row.Links[:0]}, peers: row.peers[:0]}
	row.Holders = r.holders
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
