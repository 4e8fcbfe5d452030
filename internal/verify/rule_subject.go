package verify

import (
	"context"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// maxSubjects bounds what is remembered of subjects.
const maxSubjects = 1 << 15

// replacement says that a rule has removed all of a subject's messages before one.
type replacement struct {
	oldest snapshot.Stored
	rule   Rule
}

// replaced is for the rules that remove a subject's oldest messages: a rollup, and max_msgs_per_subject.
// So the oldest that is left must be later than the absent one, and be a rollup or the first of a full set.
func (r *rules) replaced(ctx context.Context, a absence) (finding, error) {
	config := r.config()
	if !config.Replaces {
		return finding{}, nil
	}
	if strings.HasSuffix(a.storedAs, ">") {
		// The transform has a function that natslag does not work out, so the subject is not known.
		if config.MaxPerSubject == 0 {
			return finding{possible, Rollup}, nil
		}
		return finding{possible, MaxPerSubject}, nil
	}
	if known, found := r.replacedBefore[a.storedAs]; found && a.precedes(known.oldest) {
		return finding{shown, known.rule}, nil
	}
	now, err := r.current(ctx)
	if err != nil {
		return finding{}, err
	}
	if from, found := now.unreplaced[a.storedAs]; found && a.after >= from {
		return finding{}, nil
	}
	oldest, err := r.copy.first(ctx, 1, a.storedAs)
	if err != nil {
		return finding{}, err
	}
	var rule Rule
	if a.precedes(oldest) {
		if rule, err = r.replacingRule(ctx, oldest); err != nil {
			return finding{}, err
		}
	}
	if len(r.replacedBefore)+len(now.unreplaced) >= maxSubjects {
		clear(r.replacedBefore)
		clear(now.unreplaced)
	}
	if rule == "" {
		now.unreplaced[a.storedAs] = a.after
		return finding{}, nil
	}
	r.replacedBefore[a.storedAs] = replacement{oldest, rule}
	return finding{shown, rule}, nil
}

// precedes reports whether the absent message would have been stored before one that the copy holds.
func (a absence) precedes(held snapshot.Stored) bool {
	if from := held.From; from != nil && *from.Link == a.link && from.OriginID == a.originID && from.OriginSeq <= a.Seq {
		return false
	}
	return held.Seq > a.after
}

// replacingRule names the rule, if any, that leaves no message of a subject before its oldest.
func (r *rules) replacingRule(ctx context.Context, oldest snapshot.Stored) (Rule, error) {
	config := r.config()
	if config.Rollups && oldest.Rollup != snapshot.NoRollup {
		return Rollup, nil
	}
	if config.MaxPerSubject == 0 {
		return "", nil
	}
	last := oldest
	for count := uint64(1); count < config.MaxPerSubject; count++ {
		var err error
		if last, err = r.copy.first(ctx, last.Seq+1, oldest.Subject); err != nil || last.Seq == 0 {
			return "", err
		}
		if config.Rollups && last.Rollup != snapshot.NoRollup {
			// It came while the subject was being counted.
			return Rollup, nil
		}
	}
	return MaxPerSubject, nil
}
