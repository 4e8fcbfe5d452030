package wire

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// streamRow is a row of /jsz, or the reply to STREAM.INFO, which has its name only in Config.
type streamRow struct {
	Name    string        `json:"name"`
	Created time.Time     `json:"created"`
	Cluster raftGroup     `json:"cluster"`
	State   streamState   `json:"state"`
	Config  *streamConfig `json:"config"`
	// Mirror has no name if there is none.
	Mirror  linkStatus   `json:"mirror"`
	Sources []linkStatus `json:"sources"`
}

type streamState struct {
	Messages  uint64    `json:"messages"`
	Bytes     uint64    `json:"bytes"`
	FirstSeq  uint64    `json:"first_seq"`
	FirstTime time.Time `json:"first_ts"`
	// LastSeq is a pointer so that a row without a state is not taken for an empty stream.
	LastSeq  *uint64   `json:"last_seq"`
	LastTime time.Time `json:"last_ts"`
}

func (w *streamRow) countLinks() int {
	links, mirrors := len(w.Sources), w.Mirror.Name != ""
	if w.Config != nil {
		links, mirrors = max(links, len(w.Config.Sources)), mirrors || w.Config.Mirror != nil
	}
	if mirrors {
		links++
	}
	return links
}

// Replica is one server's word on a stream. Its role and links are not final until Configure is called.
type Replica struct {
	snapshot.Stream
	claim claim
}

func (w *streamRow) replica(claim claim, warnings *findings.List) Replica {
	r := Replica{claim: claim}
	stream := &r.Stream
	*stream = snapshot.Stream{
		// A name that is kept must not hold on to the decoder's other strings.
		Key:     snapshot.StreamKey{Name: strings.Clone(w.Name)},
		Created: snapshot.StampOf(w.Created),
		State: snapshot.State{
			Messages: w.State.Messages, Bytes: w.State.Bytes,
			FirstSeq: w.State.FirstSeq, FirstTime: snapshot.StampOf(w.State.FirstTime),
			LastSeq: *w.State.LastSeq, LastTime: snapshot.StampOf(w.State.LastTime),
		},
		LeaderName:  w.Cluster.Leader,
		LeaderSince: snapshot.StampOf(w.Cluster.LeaderSince),
	}
	if w.Config != nil {
		stream.Config = w.Config.config(warnings)
	}
	var worstLag uint64
	for _, peer := range w.Cluster.Replicas {
		stream.Peers, worstLag = append(stream.Peers, peer.Name), max(worstLag, peer.Lag)
	}
	if claim.leads {
		stream.LatePeers = w.Cluster.latePeers()
	}
	stream.RaftLag = count(warnings, worstLag, "raft lag of stream ", w.Name)
	if w.Mirror.Name != "" {
		stream.Links = append(stream.Links, w.Mirror.status(snapshot.Mirror, w.Name, warnings))
	}
	for i := range w.Sources {
		if w.Sources[i].Name != "" {
			stream.Links = append(stream.Links, w.Sources[i].status(snapshot.Source, w.Name, warnings))
		}
	}
	return r
}

// Configure gives the stream its config, which may be an earlier reply's or nil, and with it its role.
// It reports whether that config explains the reply. If not, it may be out of date.
func (r *Replica) Configure(config *snapshot.Config) (explains bool) {
	replicas := 0
	if config != nil {
		replicas = config.Replicas
	}
	r.Config, r.Role, r.Replicated = config, r.claim.role(replicas), len(r.Peers) > 0 || replicas > 1
	if r.Role != snapshot.Leader {
		// An ex-leader keeps a stale status.
		r.Links, r.RaftLag = nil, snapshot.Maybe[uint64]{}
	}
	switch {
	case config == nil:
		// In a cluster only the config shows whether it is a copy, and how many replicas it should have.
		return !r.claim.clustered && len(r.Links) == 0
	case r.Role == snapshot.Leader:
		return alignLinks(&r.Stream)
	default:
		// If only the config's count of replicas deposed it, the stream may have been scaled down since.
		return r.claim.role(0) != snapshot.Leader
	}
}

// Skipped says that a stream was left out, and why.
func Skipped(name string, why error) string {
	if errors.Is(why, errWrongShape) {
		why = errors.New("it could not be decoded")
	}
	return fmt.Sprintf("skipped the stream %q: %v", words.Clip(name, maxQuoteBytes), why)
}
