package readiness

import (
	"slices"

	"github.com/natslag/natslag/internal/settings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// These checks find where a promoted mirror would not behave as its origin did, whatever the plan does.

var retentionNames = [...]string{snapshot.Limits: "limits", snapshot.Interest: "interest", snapshot.WorkQueue: "work-queue"}

func retentionDiffers(p *pair) (found findings) {
	origin, copied, name := p.origin.Config.Retention, p.copy.Config.Retention, p.copy.Key.Name
	switch {
	case origin == snapshot.Interest && copied == snapshot.Limits:
		// That is how to build it. The plan changes the retention.
	case origin != copied:
		next := "Make the copy again with limits retention."
		if origin == snapshot.WorkQueue {
			next = "Make the copy again with work-queue retention, which cannot be set later."
		}
		found.warn(RetentionDiffers, next, "%s has %s retention, and its origin %s retention", name, retentionNames[copied], retentionNames[origin])
	case origin == snapshot.WorkQueue && !p.mayPurge():
		found.warn(RetentionDiffers, "Make the jobs safe to run twice, or make both streams again without deny_purge.",
			"%s keeps the jobs that are finished at the origin, and deny_purge stops the plan from removing them", name)
	case origin == snapshot.WorkQueue && p.origin.Durables.Known && len(p.origin.Durables.Value) == 0:
		found.warn(RetentionDiffers, "Give the workers a durable consumer.",
			"%s keeps the jobs that are finished at the origin, and no durable consumer there shows which those are", name)
	}
	return found
}

func (p *pair) mayPurge() bool {
	return !p.originSettings.Has("deny_purge") && !p.copySettings.Has("deny_purge")
}

// withoutIt says what comes of a mirror that lacked a setting while it copied.
var withoutIt = map[string]string{
	"allow_msg_ttl":     "it keeps messages past their TTL, or stalls at them",
	"allow_rollup_hdrs": "it keeps what a rollup removed, or stalls at it",
	"duplicate_window":  "a publish that is retried across the failover would be stored twice",
}

func settingsDiffer(e *estate, p *pair) (found findings) {
	origin, copied, name := p.originSettings, p.copySettings, p.copy.Key.Name
	if copied == nil {
		found.add(SettingsDiffer, verdict.Unknown, "Add the servers that hold it.", "the whole config of %s could not be read, so it gets no plan", name)
		return found
	}
	if origin == nil {
		found.add(SettingsDiffer, verdict.Unknown, "Set the others by hand. A collector of this version keeps them in its state file.",
			"its whole config is not known, so the plan gives %s only its subjects", name)
		return found
	}
	for _, setting := range settings.Differing(settings.Stream, settings.WhileMirroring, origin, copied) {
		enough := copied.Has(setting) && copied.Number(setting) >= origin.Number(setting)
		switch {
		case enough || !origin.Has(setting):
		case setting == "duplicate_window" && e.isClustered():
			// No config mends this, so it has a name of its own, and accepting it hides nothing else.
			found.warn(IDsNotCopied, "The server gives a mirror in a cluster no duplicate window. Accept this if the consumers can take a message twice.",
				"%s keeps no message ids, so %s", name, withoutIt[setting])
		default:
			found.warn(SettingsDiffer, "Give the mirror the origin's value now. It acts only on what is copied from then on. A restart clears a mirror's duplicate_window.",
				"%s lacks the origin's %s, so %s", name, setting, withoutIt[setting])
		}
	}
	const remake = "Make the copy again with the origin's value."
	for _, setting := range settings.Differing(settings.Stream, settings.Sticky, origin, copied) {
		if copied.Has(setting) {
			found.warn(SettingsDiffer, remake, "%s has %s, which its origin lacks, and which cannot be turned off", name, setting)
		}
	}
	if copied["persist_mode"] == "async" && origin["persist_mode"] != "async" {
		found.warn(SettingsDiffer, remake, "%s has the async persist_mode, so it would acknowledge messages before they are written", name)
	}
	for _, setting := range settings.Differing(settings.Stream, settings.Limit, origin, copied) {
		looser := len(tighter(setting, origin.Number(setting), copied.Number(setting))) > 0
		if looser && setting != "max_age" && p.origin.Config.DiscardNew && p.bucketKind() == "" {
			found.warn(SettingsDiffer, "Set it after the failover. The plan tightens no limit, since that could erase messages.",
				"the origin refuses publishes at its %s, and %s would take them", setting, name)
		}
	}
	if unknown := settings.Differing(settings.Stream, settings.Unknown, origin, copied); len(unknown) > 0 {
		found.warn(SettingsDiffer, "Look it up in the server's documentation, or upgrade natslag. The plan leaves it as the copy has it.",
			"%s differs from its origin in %s, which natslag does not know", name, words.List(unknown))
	}
	return append(found, notCarried(e, p)...)
}

// notCarried finds what the origin does, and the plan cannot make the copy do.
func notCarried(e *estate, p *pair) (found findings) {
	name := p.copy.Key.Name
	isEmpty := p.origin.State.Known && p.origin.State.Value.Messages == 0
	if p.originSettings.Has("allow_msg_schedules") && !isEmpty {
		found.warn(SettingsDiffer, "Publish the schedules again after a failover.",
			"it allows schedules. One that is pending would never fire at %s, and on 2.12 a mirror stalls at the first", name)
	}
	if p.originSettings.Has("allow_batched") && !e.takesBatches() {
		found.warn(SettingsDiffer, "Upgrade it.", "it has allow_batched, and a server at %s is older than 2.14, so the plan leaves that out", e.name)
	}
	var sources []string
	for _, link := range p.origin.Config.Links {
		if link.ID.Kind == snapshot.Source {
			sources = append(sources, link.ID.Origin)
		}
	}
	if len(sources) > 0 {
		found.warn(SettingsDiffer, "Add them after a failover, as they are reached from there. The plan does not reverse such a stream.",
			"it has sources (%s), which the plan does not give to %s", words.Clip(words.List(sources), 200), name)
	}
	return found
}

// takesBatches goes by a feature that came in the same release, 2.14.
func (e *estate) takesBatches() bool {
	return !slices.ContainsFunc(e.serversHere(), func(s *snapshot.Server) bool { return !s.NamesConsumers })
}

func (e *estate) isClustered() bool {
	return slices.ContainsFunc(e.serversHere(), func(s *snapshot.Server) bool { return s.MetaSize > 0 }) ||
		slices.ContainsFunc(e.Inventory.Listings, func(l snapshot.Listing) bool { return e.sites[l.From.Site] && !l.Standalone })
}
