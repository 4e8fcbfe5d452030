package readiness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/verdict"
)

// Question is what the user asks.
type Question struct {
	// Site is the domain or cluster that would carry on.
	Site string
	// Origins and Domains select the streams that are asked about.
	Origins  globs.Copies
	Domains  globs.Choice
	Accepted []Acceptance
}

// Acceptance is a warning that the user knows of. An empty Stream stands for every origin.
type Acceptance struct {
	Check  Kind
	Stream string
}

// warningKinds are the checks that can give a warning.
var warningKinds = append([]Kind{
	NotFresh, PartialCopy, WeakerCopy, RetentionDiffers, SettingsDiffer, CannotPromote,
	ConsumerMissing, ConsumerDiffers, OriginHoldsSubjects, DependentLink, IDsNotCopied,
}, riskKinds()...)

// ParseAccepted reads the values of --accept.
func ParseAccepted(texts []string) (accepted []Acceptance, err error) {
	for _, text := range texts {
		check, stream, hasStream := strings.Cut(text, ":")
		if !slices.Contains(warningKinds, Kind(check)) {
			return nil, fmt.Errorf("--accept %q: only warnings can be accepted, and the checks that give them are %v", text, warningKinds)
		}
		if hasStream && stream == "" {
			return nil, fmt.Errorf("--accept %q: give the origin's name after the colon", text)
		}
		accepted = append(accepted, Acceptance{Kind(check), stream})
	}
	return accepted, nil
}

func (q *Question) accepts(f *Finding) bool {
	if f.Severity != verdict.Warning || f.Origin == nil {
		return false
	}
	return slices.Contains(q.Accepted, Acceptance{f.Check, ""}) || slices.Contains(q.Accepted, Acceptance{f.Check, f.Origin.Key.Name})
}

func (q *Question) isAbout(origin *verdict.Stream) bool {
	return q.Origins.Has(origin.Key.Account, origin.AccountName, origin.Key.Name) && q.Domains.Admits(origin.Key.Domain)
}
