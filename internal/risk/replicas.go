package risk

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// shortestAbsence keeps a very short warning_after from making a risk of one missed heartbeat.
const shortestAbsence = 5 * time.Second

// replicaMemory is about the replicas of one stream.
type replicaMemory struct {
	// At each gather from lateSince on, a replica was offline or had not reached the sequence lateFor.
	lateSince snapshot.Instant
	lateFor   uint64
	// differs is nil while no replica is known to hold another count.
	differs *difference
}

// difference is between a follower and its leader, at one last sequence.
type difference struct {
	follower, leader     string
	inFollower, inLeader uint64
	confirmed            bool
}

// next takes the leader's reading of one end of a link, which may be nil.
func (m replicaMemory) next(l *Link, stream *snapshot.Stream, end string) (replicaMemory, Finding) {
	if !hasConfig(stream) {
		return m, Finding{}
	}
	if !m.lateSince.Known() || !m.isStillLate(stream) {
		m.lateSince, m.lateFor = l.Now, stream.State.LastSeq
	}
	if !m.isStillLate(stream) {
		m.lateSince, m.lateFor = 0, 0
	}
	m.differs = m.nextDifference(stream, l.FirstReading)

	if d := m.differs; d != nil && d.confirmed {
		return m, d.finding(end)
	}
	if expected, have := stream.Config.ExpectedPeers, uint64(len(stream.Peers))+1; expected > 0 && have != expected {
		return m, unhealthy(fmt.Sprintf("The %s has %s, and its io.nats.monitor.peer-expect asks for %d.", end, words.Count(have, "replica", "replicas"), expected),
			"Change its number of replicas, or its io.nats.monitor.peer-expect.")
	}
	for i := range stream.LatePeers {
		peer := &stream.LatePeers[i]
		if trouble := m.troubleOf(l, stream, peer); trouble != "" {
			return m, unhealthy(fmt.Sprintf("The %s's replica on %s %s.", end, peer.Name, trouble),
				"Bring that server back or let it catch up, or replace the replica as the runbook says under replica_unhealthy. One more failure can stop the stream.")
		}
	}
	return m, Finding{}
}

func unhealthy(reason, next string) Finding {
	return Finding{Risk: verdict.Risk{Cause: verdict.ReplicaUnhealthy, Reason: reason, Next: next}}
}

func (m *replicaMemory) isStillLate(stream *snapshot.Stream) bool {
	return slices.ContainsFunc(stream.LatePeers, func(peer snapshot.LatePeer) bool { return m.isLate(stream, &peer) })
}

// isLate does not go by lag alone, since the followers of a busy stream always have some.
func (m *replicaMemory) isLate(stream *snapshot.Stream, peer *snapshot.LatePeer) bool {
	storedSince := stream.State.LastSeq - min(stream.State.LastSeq, m.lateFor)
	return peer.Offline || peer.Silent >= shortestAbsence || peer.Lag > storedSince
}

// troubleOf ends a sentence about the peer, or is empty.
func (m *replicaMemory) troubleOf(l *Link, stream *snapshot.Stream, peer *snapshot.LatePeer) string {
	config, patience := stream.Config, max(l.WarningAfter, shortestAbsence)
	lasted := m.isLate(stream, peer) && l.Now.Since(m.lateSince) >= patience
	switch {
	case peer.Silent >= patience, lasted && peer.Offline:
		return "is offline"
	case lasted:
		return "stays behind"
	case config.PeerSeenCritical > 0 && peer.Silent > config.PeerSeenCritical:
		return "has been silent for longer than its io.nats.monitor.peer-seen-critical"
	case config.PeerLagCritical > 0 && peer.Lag > config.PeerLagCritical:
		return "is further behind than its io.nats.monitor.peer-lag-critical"
	default:
		return ""
	}
}

// nextDifference keeps the last one until its two replicas can be compared again, which on a busy stream is seldom.
// A delete can fall between two readings, so after the first gather a difference must show twice.
func (m *replicaMemory) nextDifference(leader *snapshot.Stream, firstReading bool) *difference {
	last := m.differs
	for _, follower := range leader.Followers {
		if !areComparable(leader, follower) {
			continue
		}
		name := follower.Host().Name
		if follower.State.Messages != leader.State.Messages {
			found := &difference{follower: name, leader: leader.LeaderName, inFollower: follower.State.Messages, inLeader: leader.State.Messages}
			seenBefore := last != nil && last.size() == found.size()
			found.confirmed = seenBefore || firstReading
			return found
		}
		if last != nil && last.isBetween(name, leader.LeaderName) {
			last = nil
		}
	}
	if last == nil || !hasReplicaOn(leader, last.follower) || !hasReplicaOn(leader, last.leader) {
		return nil
	}
	return last
}

func hasReplicaOn(stream *snapshot.Stream, server string) bool {
	return stream.LeaderName == server || slices.Contains(stream.Peers, server)
}

// areComparable leaves out what each replica removes in its own time: by an acknowledgement, a TTL or its age.
func areComparable(leader, follower *snapshot.Stream) bool {
	config := leader.Config
	if config.Consumed() || config.MessageTTLs || follower.State.LastSeq != leader.State.LastSeq {
		return false
	}
	if !slices.Contains(leader.Peers, follower.Host().Name) {
		return false
	}
	return config.MaxAge == 0 || follower.State.FirstSeq == leader.State.FirstSeq
}

func (d *difference) size() uint64 {
	return max(d.inFollower, d.inLeader) - min(d.inFollower, d.inLeader)
}

func (d *difference) isBetween(a, b string) bool {
	return [2]string{a, b} == [2]string{d.follower, d.leader} || [2]string{b, a} == [2]string{d.follower, d.leader}
}

func (d *difference) finding(end string) Finding {
	short, whole, effect := d.follower, d.leader, NoEffectYet
	if d.inLeader < d.inFollower {
		short, whole, effect = whole, short, LeavesHoles
	}
	found := unhealthy(
		fmt.Sprintf("The %s's replica on %s holds fewer messages than the one on %s, at the same last sequence. While it leads, clients cannot read the messages that it lacks.", end, short, whole),
		fmt.Sprintf("Make %s the leader, and replace the replica on %s as the runbook says under replica_unhealthy. Look for a damaged store in its log.", whole, short))
	found.Effect, found.Detail = effect, fmt.Sprintf("They hold %d and %d.", min(d.inFollower, d.inLeader), max(d.inFollower, d.inLeader))
	return found
}
