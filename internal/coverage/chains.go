package coverage

import (
	"iter"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Chain is the links by which a copy gets one stream's messages, the copy's own first.
type Chain []*verdict.Verdict

// Copy is the stream at the chain's end.
func (c Chain) Copy() snapshot.StreamKey { return c[0].Key.Copy }

// Origin is the stream that it copies, or nil if that is not found.
func (c Chain) Origin() *snapshot.StreamKey { return c[len(c)-1].Origin }

// Copies is the one idea of a copy, for require_copy and for a failover: a stream at another site that gets an
// origin's messages, directly or through other streams. It yields the shortest chain from each link to each such
// origin, and to each origin that is not found.
func Copies(links []verdict.Verdict) iter.Seq[Chain] {
	return func(yield func(Chain) bool) {
		linksOf := make(map[snapshot.StreamKey][]*verdict.Verdict, len(links))
		for i := range links {
			linksOf[links[i].Key.Copy] = append(linksOf[links[i].Key.Copy], &links[i])
		}
		for i := range links {
			visited := map[snapshot.StreamKey]bool{links[i].Key.Copy: true}
			for queue := []Chain{{&links[i]}}; len(queue) > 0; queue = queue[1:] {
				chain, origin := queue[0], queue[0].Origin()
				if origin != nil && visited[*origin] {
					continue
				}
				elsewhere := origin == nil || origin.Site != chain.Copy().Site
				if elsewhere && !yield(chain) {
					return
				}
				if origin == nil {
					continue
				}
				visited[*origin] = true
				for _, upstream := range linksOf[*origin] {
					queue = append(queue, append(chain[:len(chain):len(chain)], upstream))
				}
			}
		}
	}
}

// standing is how the known links stand to streams.
type standing struct {
	copies map[snapshot.StreamKey]int
	// untraced has the name of each origin that is not found.
	untraced map[string]bool
	// standIns has, by its name, each mirror of a stream of another name at another site.
	standIns map[string]*verdict.Verdict
}

func standingOf(links []verdict.Verdict) standing {
	s := standing{map[snapshot.StreamKey]int{}, map[string]bool{}, map[string]*verdict.Verdict{}}
	for chain := range Copies(links) {
		origin, link := chain.Origin(), chain[len(chain)-1]
		if origin == nil {
			s.untraced[link.Key.Origin] = true
			continue
		}
		s.copies[*origin]++
		if len(chain) == 1 && link.Key.Kind == snapshot.Mirror && origin.Name != link.Key.Copy.Name {
			s.standIns[link.Key.Copy.Name] = link
		}
	}
	return s
}
