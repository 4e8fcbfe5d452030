package read

import (
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// streamRow is one replica's reading of a stream.
type streamRow struct {
	snapshot.Stream
	// peers names the other replicas.
	peers []string

	// These outlast a read. takenIn is the last one that had the stream.
	cached  cachedConfig
	takenIn int
}

type accountStream struct{ account, stream string }

// rowTable keeps each of a server's streams in the same row from read to read. A server lists them in a
// random order, and every later step is quicker for meeting them sorted, in memory too.
type rowTable struct {
	byStream map[accountStream]*streamRow
	sorted   []*streamRow
	// reads counts them, and added the rows that this one has made.
	reads, added int
}

func (t *rowTable) begin() { t.reads, t.added = t.reads+1, 0 }

// take gives an empty row.
func (t *rowTable) take(key accountStream) *streamRow {
	row := t.byStream[key]
	if row == nil || row.takenIn == t.reads {
		row, t.added = &streamRow{}, t.added+1
	}
	row.Stream, row.peers, row.takenIn = snapshot.Stream{Key: row.Key, Links: row.Links[:0]}, row.peers[:0], t.reads
	return row
}

// end takes the rows of a read that went well, and gives them sorted.
func (t *rowTable) end(rows []*streamRow) []*streamRow {
	if t.added == 0 && len(rows) == len(t.sorted) {
		return t.sorted
	}
	slices.SortStableFunc(rows, func(a, b *streamRow) int { return a.Key.Compare(&b.Key) })
	was := t.byStream
	t.byStream, t.sorted = make(map[accountStream]*streamRow, len(rows)), rows
	for i, row := range rows {
		key := accountStream{row.Key.Account, row.Key.Name}
		if was[key] == nil {
			row = row.moved()
		} else {
			row.cached = was[key].cached
		}
		rows[i], t.byStream[key] = row, row
	}
	return rows
}

// moved gives a copy in new memory, next to the one before.
func (r *streamRow) moved() *streamRow {
	row := new(*r)
	if row.Links = slices.Clone(r.Links); r.Config != nil {
		row.Config = new(*r.Config)
		row.Config.Links = slices.Clone(r.Config.Links)
	}
	return row
}
