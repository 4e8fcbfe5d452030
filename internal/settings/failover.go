package settings

import (
	"maps"
	"strings"
)

// RetiredPrefix goes before each subject of a stream that was stopped. So a later plan can still tell what they were.
const RetiredPrefix = "_RETIRED."

// ActiveSubjects gives those that a stream takes, or took before it was stopped.
func ActiveSubjects(subjects []string) []string {
	active := make([]string, len(subjects))
	for i, subject := range subjects {
		active[i] = strings.TrimPrefix(subject, RetiredPrefix)
	}
	return active
}

// Stopped is the origin's config with subjects that no client publishes to.
func Stopped(origin Values) Values {
	subjects := ActiveSubjects(origin.Strings("subjects"))
	for i := range subjects {
		subjects[i] = RetiredPrefix + subjects[i]
	}
	return origin.With("subjects", subjects)
}

// Promoted is the config with which a mirror takes its origin's place. Interest retention is left for
// later, since it drops every message while the stream has no consumer.
func Promoted(origin, mirror Values, isBucket bool) Values {
	promoted := maps.Clone(mirror)
	for name, treatment := range Stream {
		switch treatment {
		case Carried, CarriedLate, WhileMirroring:
			promoted.set(name, origin[name])
		case Sticky:
			if origin.Has(name) {
				promoted.set(name, origin[name])
			}
		case Limit:
			if isBucket {
				promoted.set(name, origin[name])
			}
		case Replaced:
			delete(promoted, name)
		case Unknown, Fixed, Own:
		}
	}
	if origin.Has("subjects") {
		promoted["subjects"] = ActiveSubjects(origin.Strings("subjects"))
	}
	keepFreeText(promoted, origin, mirror)
	if promoted["retention"] == "interest" && origin["retention"] != "interest" {
		promoted["retention"] = "limits"
	}

	// The server would refuse the update for any of these.
	if mirror.Has("allow_msg_ttl") {
		promoted["allow_msg_ttl"] = true
	}
	if maxAge := promoted.Number("max_age"); maxAge > 0 && promoted.Number("duplicate_window") > maxAge {
		promoted["duplicate_window"] = promoted["max_age"]
	}
	if promoted.Number("max_msgs_per_subject") == 0 {
		delete(promoted, "discard_new_per_subject")
	}
	return promoted
}

// keepFreeText keeps what only the mirror has. A config from the state file has none at all.
func keepFreeText(promoted, origin, mirror Values) {
	if !origin.Has("description") {
		promoted.set("description", mirror["description"])
	}
	if mirror.Has("metadata") {
		metadata := maps.Clone(mirror.metadata())
		maps.Copy(metadata, origin.metadata())
		promoted["metadata"] = metadata
	}
}

// Reversed is the config of a mirror that replaces the old origin, and can take over again.
// api is the prefix that leads to the promoted stream, or empty in one JetStream.
func Reversed(origin Values, promoted, api string) Values {
	reversed := maps.Clone(origin)
	maps.DeleteFunc(reversed, func(name string, _ any) bool { return Stream[name] == CarriedLate || Stream[name] == Replaced })
	if reversed["retention"] == "interest" {
		reversed["retention"] = "limits"
	}
	mirror := Values{"name": promoted}
	if api != "" {
		mirror["external"] = Values{"api": api}
	}
	return reversed.With("mirror", mirror)
}

// Resumed is the config of a consumer that starts at a sequence, or at the stream's first message for 0.
// replicas is the most that it may ask for. With more it gets the stream's own number.
func Resumed(consumer Values, start uint64, replicas int) Values {
	resumed := maps.Clone(consumer)
	maps.DeleteFunc(resumed, func(name string, _ any) bool { return Consumer[name] == Replaced })
	if resumed.Number("num_replicas") > int64(replicas) {
		delete(resumed, "num_replicas")
	}
	resumed["deliver_policy"] = "all"
	if start > 0 {
		resumed["deliver_policy"], resumed["opt_start_seq"] = "by_start_sequence", start
	}
	return resumed
}
