// Package view merges the targets' readings into one snapshot, and says whether every server is in it.
//
// It does no I/O and reads no clock: readings, a memory and the time give a snapshot and a new memory.
package view

import (
	"slices"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Options apply to all targets.
type Options struct {
	// AllowUnlistedServers takes a view for complete though a cluster has servers that no target shows.
	AllowUnlistedServers bool
}

// Memory is what outlives a gather. The zero Memory is that of a first start.
type Memory struct {
	servers knownServers
	ids     serverIDs
	// portSites has where each monitoring port's server was when it last answered.
	portSites map[string]snapshot.Site
	time      timekeeping
}

// Resume gives the memory of a run that goes on from an earlier one. now is the collector's best guess at the time.
func Resume(earlier snapshot.Timekeeping, now snapshot.Instant) Memory {
	m := Memory{servers: knownServers{}, time: timekeeping{clocks: earlier.Servers, unsureBefore: now}}
	for key := range earlier.Servers {
		m.servers[key] = knownServer{firstSeen: now, lastSeen: now}
	}
	return m
}

// Clocks has each server's last reading, for a later run to Resume from.
func (m Memory) Clocks() map[snapshot.ServerKey]snapshot.Clock { return m.time.clocks }

// HasRead reports whether a server of that domain has lately told its time, in this run or an earlier one.
func (m Memory) HasRead(domain string) bool {
	for server := range m.time.clocks {
		if server.Site.Domain == domain {
			return true
		}
	}
	return false
}

// StaleServerIDs counts the ids that a system user's server still takes for active, though their servers have restarted.
func (m Memory) StaleServerIDs(target string) int { return m.ids.stale[target] }

// Next merges the readings of a gather that began at now. It uses up the readings, and leaves m as it is.
//
// The snapshot's Began is later than now if the servers' clocks show that the collector's is behind by so much.
func (m Memory) Next(readings []*Reading, now snapshot.Instant, options Options) (*snapshot.Snapshot, Memory) {
	all := make([]*target, len(readings))
	var up []*target
	for i, reading := range readings {
		all[i] = &target{Reading: reading}
		all[i].missed.Add(reading.Missed...)
		if reading.Err == nil {
			up = append(up, all[i])
		}
	}

	servers := chooseServers(up)
	known := m.servers.next(servers, up, now)
	doubtShutdowns(servers, known)
	snap := merge(servers, up)
	snap.Unloaded = findUnloaded(servers, known, snap)

	ids := m.ids.next(up, now)
	count := takeCensus(servers, known)
	snap.ShortOfServers = count.shortOfServers()
	count.checkSystemUsers(up, ids.stale)
	count.checkPorts(all, m.portSites, options.AllowUnlistedServers)
	count.checkLeaders(up, snap.Streams, options.AllowUnlistedServers)

	for _, one := range all {
		snap.Targets = append(snap.Targets, one.outcome())
		for _, domain := range one.Asked {
			domain.Target = one.Target
			snap.Asked = append(snap.Asked, domain)
		}
	}
	for _, one := range up {
		snap.Notes = append(snap.Notes, one.Warnings...)
	}

	clocks := serverClocks(servers, up)
	timekeeping, behind := m.time.next(clocks, now)
	snap.Began, snap.UnsureBefore = now, timekeeping.unsureBefore
	if behind > 0 {
		moveLater(snap, behind)
	}
	return snap, Memory{servers: known, ids: ids, portSites: nextPortSites(m.portSites, up), time: timekeeping}
}

// target is a reading, with what the others show it to lack.
type target struct {
	*Reading
	// missed says why its view is incomplete. absent does too, for what the snapshot itself shows to be absent.
	missed, absent findings.List
	// vanished does so for servers that no meta group counts, and vanishedFrom has their domains.
	vanished     findings.List
	vanishedFrom []string
	// lacking counts the servers that it should have shown, and that no target does.
	lacking int
	// standsForAbsent is true for a port that is down, and whose server the snapshot shows to be absent.
	standsForAbsent bool
}

func (t *target) markIncomplete(format string, args ...any) { t.missed.Addf(format, args...) }

func (t *target) isPort() bool { return t.Kind == Port || t.Kind == Ports }

func (t *target) outcome() snapshot.Target {
	result := snapshot.Target{Name: t.Target, OneServer: t.Kind == Port, Err: t.Err, Duration: t.Duration}
	if t.Err != nil {
		result.Accounted = t.standsForAbsent
		return result
	}
	if len(t.missed.Lines()) == 0 && len(t.absent.Lines()) == 0 {
		result.LacksOnly = t.vanishedFrom
	}
	missed := slices.Concat(t.missed.Lines(), t.vanished.Lines())
	result.Missed = slices.Sorted(slices.Values(slices.Concat(missed, t.absent.Lines())))
	result.Complete, result.Accounted = len(result.Missed) == 0, len(missed) == 0
	if t.Kind != Client {
		result.ServersSeen, result.ServersExpected = snapshot.Known(len(t.Servers)), snapshot.Known(len(t.Servers)+t.SilentPorts+t.lacking)
	}
	return result
}
