package evidence

// HasHolesInDoubt reports whether the copy has holes that nothing of its own accounts for, where their
// number cannot be set against the origin's. The origin may still hold those messages, and only
// `natslag verify` can tell.
func (o *Observation) HasHolesInDoubt() bool {
	if !o.bothWereRead() || o.Config == nil || o.Link == nil || o.Config.Consumed() {
		return false
	}
	if !o.IsMirror() {
		// A source numbers its messages itself, so a filter leaves no hole. A sole and whole one has its holes counted.
		counted := o.soleWriter() && !o.Link.Filtered()
		removesSome := o.Config.Replaces || o.Config.MessageTTLs
		return !counted && !removesSome && o.Copy.State.Deleted() > 0
	}
	if o.Link.Filtered() || !o.Config.MessageTTLs || o.Origin.Config == nil || !o.Origin.Config.MessageTTLs {
		return false
	}
	// A mirror keeps the timestamps, so a TTL makes the same hole at both ends within a moment.
	withoutTTLs, config := *o, *o.Config
	withoutTTLs.Config, config.MessageTTLs = &config, false
	return !makesOwnHoles(&withoutTTLs) && holesInMirror(&o.Copy.State, &o.Origin.State) > 0
}
