package readiness

import (
	"github.com/natslag/natslag/internal/verdict"
)

// Outlook is what a failover would mean for one stream. Copy and Link are nil if it has no copy.
type Outlook struct {
	Origin, Copy *verdict.Stream
	Link         *verdict.Verdict
	// Planned is true if the plan has steps for it.
	Planned bool
	// Loss says in words what would be lost.
	Loss      string
	Subjects  []string
	Consumers []Consumer
}

func outlookOf(p *pair) Outlook {
	outlook := Outlook{Origin: p.origin, Copy: p.copy, Subjects: p.subjects()}
	if p.copy == nil {
		return outlook
	}
	outlook.Link, outlook.Loss = p.link(), loss(p.link())
	if partial := partialCopy(p); len(partial) > 0 && outlook.Loss == losesNothing {
		outlook.Loss = "would lose what the copy leaves out: " + partial[0].Detail
	} else if len(partial) > 0 {
		outlook.Loss += "; also, " + partial[0].Detail
	}
	for _, durable := range p.origin.Durables.Value {
		outlook.Consumers = append(outlook.Consumers, resume(p, durable))
	}
	return outlook
}
