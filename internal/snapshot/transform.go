package snapshot

import (
	"slices"
	"strconv"
	"strings"
)

// Apply gives the subject that the transform makes of one that matches its source. From the first
// mapping function other than `wildcard`, the result is ">".
func (t Transform) Apply(subject string) string {
	if t.Destination == "" {
		return subject
	}
	tokens := strings.Split(subject, ".")
	var wildcards []string
	rest := ">"
	for i, token := range strings.Split(t.Source, ".") {
		if token == "*" && i < len(tokens) {
			wildcards = append(wildcards, tokens[i])
		} else if token == ">" && i < len(tokens) {
			rest = strings.Join(tokens[i:], ".")
		}
	}
	result := strings.Split(t.Destination, ".")
	for i, token := range result {
		switch n, isFunction := wildcardNumber(token); {
		case token == ">":
			result[i] = rest
		case n > 0 && n <= len(wildcards) && wildcards[n-1] != ">":
			result[i] = wildcards[n-1]
		case isFunction:
			return strings.Join(append(result[:i], ">"), ".")
		}
	}
	return strings.Join(result, ".")
}

// wildcardNumber reads "$2" and "{{wildcard(2)}}". It gives 0 for any other function.
func wildcardNumber(token string) (n int, isFunction bool) {
	if digits, is := strings.CutPrefix(token, "$"); is {
		n, err := strconv.Atoi(digits)
		return n, err == nil
	}
	call := strings.ToLower(strings.ReplaceAll(token, " ", ""))
	if digits, is := strings.CutPrefix(call, "{{wildcard("); is {
		n, _ = strconv.Atoi(strings.TrimSuffix(digits, ")}}"))
	}
	return n, strings.HasPrefix(call, "{{")
}

// StoredAs gives a pattern for the subject under which a copy with that config stores one of the
// origin's. It is empty if the link does not take the subject.
func (c *LinkConfig) StoredAs(config *Config, subject string) string {
	if len(c.Transforms) > 0 {
		at := slices.IndexFunc(c.Transforms, func(t Transform) bool { return Covers(t.Source, subject) })
		if at < 0 {
			return ""
		}
		subject = c.Transforms[at].Apply(subject)
	}
	switch rewrite := config.Rewrite; {
	case rewrite == nil || !SubjectsOverlap(rewrite.Source, subject):
		return subject
	case Covers(rewrite.Source, subject):
		return rewrite.Apply(subject)
	default:
		return ">"
	}
}

// StoredSubjects gives patterns that match all that a copy stores for the link. held, where known, match
// all that the origin holds.
func (c *LinkConfig) StoredSubjects(config *Config, held []string) []string {
	subjects := held
	if len(c.Transforms) > 0 {
		subjects = make([]string, len(c.Transforms))
		for i, transform := range c.Transforms {
			subjects[i] = transform.Apply(transform.Source)
		}
	}
	if len(subjects) == 0 || config.Rewrite != nil || slices.Contains(subjects, ">") {
		return []string{">"}
	}
	return subjects
}

// HeldSubjects gives patterns that match all that the stream holds, where its config shows them.
func (s *Stream) HeldSubjects() []string {
	if config := s.Config; config != nil && len(config.Links) == 0 && config.Rewrite == nil {
		return config.Subjects
	}
	return nil
}
