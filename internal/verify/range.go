package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// chooseRange gives each link its range of origin sequences, and returns the copy's own sequences that hold them all.
func (p *pass) chooseRange(ctx context.Context, reading *snapshot.Stream) (start, end uint64, err error) {
	start, end = max(reading.State.FirstSeq, 1), reading.State.LastSeq
	only := p.links[0]
	if len(p.links) == 1 && !only.isMirror() {
		// An origin's subjects can change, so only the link's own filter narrows what is read of the copy.
		p.filter = oneFilter(only.config.StoredSubjects(reading.Config, nil))
	}
	positions, err := p.positions(ctx, reading)
	if err != nil {
		return 0, 0, err
	}
	for l, position := range positions {
		// A copy of another history can be far ahead. What the two have in common says the most.
		shared := min(position, l.To)
		l.From = shared - min(shared, p.Last) + 1
	}
	switch {
	case p.Last == 0:
	case only.isMirror():
		start, end = max(start, only.From), min(end, only.To+min(p.Last, end))
	case !p.anyLink(func(l *link) bool { return l.From == 1 }):
		start, err = p.findStart(ctx, start, end)
	}
	return start, end, err
}

// oneFilter is what a request can take. With several, all is read and the rest is passed over.
func oneFilter(filters []string) string {
	if len(filters) == 1 {
		return filters[0]
	}
	return ">"
}

// positions gives how far each link has come whose origin has more sequences than are to be compared.
// Before 2.15 only a source's last message tells, so it reads the copy from its end until it has seen one of each.
func (p *pass) positions(ctx context.Context, reading *snapshot.Stream) (map[*link]uint64, error) {
	positions, sought := map[*link]uint64{}, map[*link]bool{}
	for _, l := range p.links {
		if l.Err != nil || p.Last == 0 || l.To <= p.Last {
			continue
		}
		positions[l] = l.position(reading)
		if positions[l] == 0 && !l.isMirror() {
			sought[l] = true
		}
	}
	first := max(reading.State.FirstSeq, 1)
	for to, width := reading.State.LastSeq, uint64(longestLane); len(sought) > 0 && to >= first; to, width = to-min(to, width), width*2 {
		seen, err := p.spans(ctx, p.copy.walk(max(to-min(to, width)+1, first), to, p.filter))
		if err != nil {
			return nil, err
		}
		for l, span := range seen {
			if sought[l] {
				positions[l] = span.last
				delete(sought, l)
			}
		}
	}
	return positions, nil
}

// span has the origin sequences of a link's first and last message in a part of the copy.
type span struct{ first, last uint64 }

func (p *pass) spans(ctx context.Context, messages *cursor) (map[*link]span, error) {
	spans := map[*link]span{}
	for {
		message, err := messages.next(ctx)
		if err != nil || message.Seq == 0 {
			return spans, err
		}
		if l, from := p.linkOf(message); l != nil {
			spans[l] = span{cmp.Or(spans[l].first, from.OriginSeq), from.OriginSeq}
		}
	}
}

// findStart reads the copy backwards, until it has seen a message of each link from before that link's range.
// It leaves out as many of the newest as the ranges can hold, since what it reads is read again.
func (p *pass) findStart(ctx context.Context, first, end uint64) (uint64, error) {
	sought := slices.DeleteFunc(slices.Clone(p.links), func(l *link) bool { return l.Err != nil })
	count := uint64(len(sought))
	// Once it has read as much as is left, starting at the first message costs no more.
	for to, read := end-min(end, min(p.Last, end)*count), uint64(0); ; {
		width := max(4*count, read/4)
		if to < first+read+width {
			return first, nil
		}
		start := to - width + 1
		seen, err := p.spans(ctx, p.copy.walk(start, to, p.filter))
		if err != nil {
			return 0, err
		}
		sought = slices.DeleteFunc(sought, func(l *link) bool { return seen[l].first > 0 && seen[l].first < l.From })
		if len(sought) == 0 {
			return start, nil
		}
		to, read = start-1, read+width
	}
}
