package report

import (
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

//go:embed script.sh
var scriptFunctions string

const scriptEnd = `
[ $# -gt 0 ] || set -- stop promote consumers
for phase; do
  case $phase in stop | discard | promote | consumers | reverse) ;; *) fail "there is no phase called $phase" ;; esac
done
for phase; do "phase_$phase"; done
echo "done: $*"
`

// script writes the plan for a POSIX shell. Text from a server goes into it only through quote, or as %+q in a comment.
type script struct {
	strings.Builder
	// scopes are where the steps are sent. Each has a context in the nats CLI.
	scopes []snapshot.Scope
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (s *script) line(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

// WriteScript prints the plan as a script for the nats CLI.
func WriteScript(out io.Writer, answer *readiness.Answer) error {
	s := &script{scopes: scopesOf(answer.Plan)}
	s.line("#!/bin/sh")
	s.line("# A failover to %+q, as natslag %+q planned it at %s. The verdict was %s.", answer.Site, answer.Version, answer.Time.UTC().Format(time.RFC3339), answer.Verdict)
	s.line("\n# These are contexts of the nats CLI. Change the names here if yours differ.")
	for i, scope := range s.scopes {
		s.line("context_%d=%s # the account %+q at %+q", i+1, quote(s.contextName(scope)), accountName(answer, scope.Account), scope.Name())
	}
	s.line("\n%s", scriptFunctions)
	for _, stream := range answer.Streams {
		if !stream.Planned {
			s.line("printf 'not in this plan: %%s\\n' %s >&2", quote(printable([]string{StreamName(stream.Origin.Key, stream.Origin.AccountName)})[0]))
		}
	}
	if len(answer.Plan) == 0 {
		s.line("fail 'no stream has a plan'")
	}
	for phase := readiness.Stop; phase <= readiness.Reverse; phase++ {
		steps := slices.DeleteFunc(slices.Clone(answer.Plan), func(step readiness.Step) bool { return step.Phase != phase })
		if err := s.phase(phase, steps); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, s.String()+scriptEnd)
	return err
}

func accountName(answer *readiness.Answer, id string) string {
	for _, stream := range answer.Streams {
		for _, end := range []*verdict.Stream{stream.Origin, stream.Copy} {
			if end != nil && end.Key.Account == id && end.AccountName != "" {
				return end.AccountName
			}
		}
	}
	return id
}

func scopesOf(steps []readiness.Step) (scopes []snapshot.Scope) {
	for _, step := range steps {
		if !slices.Contains(scopes, step.At) {
			scopes = append(scopes, step.At)
		}
	}
	return scopes
}

// contextName is the site's, with the account where the plan has several there.
func (s *script) contextName(scope snapshot.Scope) string {
	if slices.ContainsFunc(s.scopes, func(other snapshot.Scope) bool { return other != scope && other.Name() == scope.Name() }) {
		return scope.Name() + "-" + scope.Account
	}
	return scope.Name()
}

func (s *script) context(scope snapshot.Scope) string {
	return fmt.Sprintf(`"$context_%d"`, slices.Index(s.scopes, scope)+1)
}

func (s *script) phase(phase readiness.Phase, steps []readiness.Step) error {
	s.line("\nphase_%s() {", phase)
	if len(steps) == 0 {
		s.line("  echo 'this plan has no %s steps'", phase)
	}
	for _, scope := range scopesOf(steps) {
		if scope.Domain != "" {
			s.line("  in_domain %s %s", s.context(scope), quote(`"`+scope.Domain+`"`))
		}
	}
	for i := range steps {
		if err := s.step(&steps[i]); err != nil {
			return err
		}
	}
	s.line("}")
	return nil
}

func (s *script) step(step *readiness.Step) error {
	var body strings.Builder
	if step.Body != nil {
		if err := encode(&body, step.Body, false); err != nil {
			return err
		}
	}
	context, stream := s.context(step.At), quote(step.Stream)
	command := fmt.Sprintf("send %s %s %s", context, quote(step.Request), quote(strings.TrimSpace(body.String())))
	if step.Phase == readiness.Discard {
		command = fmt.Sprintf("discard %s %s %s", context, stream, quote(step.Request))
	}
	if len(step.SendIf) == 0 {
		s.line("  %s", command)
		return nil
	}
	s.line("  if due %s %s %s %s; then", context, stream, roles(step.SendIf), roles(step.DoneIf))
	if other := step.NeedsActive; other != nil {
		s.line("    needs_active %s %s", s.context(other.Scope), quote(other.Name))
	}
	s.line("    %s\n  fi", command)
	return nil
}

func roles(all []readiness.Role) string { return quote(strings.Trim(fmt.Sprint(all), "[]")) }
