package read

import (
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"github.com/natslag/natslag/internal/snapshot"
)

// rowReader converts one server's streams as they arrive.
type rowReader struct {
	server  *snapshot.Server
	holders []*snapshot.Server
	notes   *findings
	wire    wireStream

	all []*streamRow
	// owned counts the rows that have their account, and whole is true until one is lost.
	owned int
	whole bool
}

func (r *rowReader) miss(why string) {
	r.whole = false
	r.notes.miss("server %q: %s", r.server.Label, why)
}

func (r *rowReader) stream(data []byte) {
	r.wire = wireStream{}
	wire := &r.wire
	if json.Unmarshal(data, wire) != nil || !wire.usable() {
		r.miss(fmt.Sprintf("skipped the stream %q, which could not be decoded", wire.Name))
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
	if id == "" && r.owned < len(r.all) {
		r.all = r.all[:r.owned]
		r.miss("skipped the streams of an account with no id")
	}
	for ; r.owned < len(r.all); r.owned++ {
		row := r.all[r.owned]
		row.Key.Scope, row.AccountName = snapshot.Scope{Site: r.server.Site, Account: id}, name
	}
}
