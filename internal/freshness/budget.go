package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// budgetAccount sorts a link's time into within its RPO budget, over it, and not known. Only the last two are counted.
type budgetAccount struct {
	over, unknown time.Duration
	// The last gather was at `at`, and span after the one before. metUntil is when its recovery point would pass the budget.
	at, metUntil snapshot.Instant
	span         time.Duration
	// restored is true until the first gather after a restart.
	restored bool
}

// budgetReading is how a link stands to its budget in one gather.
type budgetReading struct {
	now    snapshot.Instant
	budget time.Duration
	// lackingFor is the least age of the oldest message that the copy lacks, and rpo the greatest.
	lackingFor time.Duration
	rpo        snapshot.Maybe[time.Duration]
}

// next accounts for the time since the last gather.
func (b budgetAccount) next(r budgetReading) budgetAccount {
	span := r.now.Since(b.at)
	metThen, metNow := b.metUntil >= b.at, r.rpo.Known && r.rpo.Value <= r.budget
	switch {
	case b.restored && span > 2*b.span:
		// No collector ran. `natslag once` restarts at every gather, and keeps its pace.
		b.unknown += span
	case metThen && metNow:
	default:
		met := min(b.metUntil.Since(b.at), span)
		over := min(max(r.lackingFor-r.budget, 0), span-met)
		b.over, b.unknown = b.over+over, b.unknown+span-met-over
	}
	b.at, b.span, b.restored, b.metUntil = r.now, span, false, 0
	if r.rpo.Known {
		b.metUntil = r.now.Add(r.budget - r.rpo.Value)
	}
	return b
}

// accountForBudgets comes after the chains, since a copy of a copy is as stale as its chain.
func accountForBudgets(links []*linkReading) {
	for _, l := range links {
		reading, v := l.budgetReading, l.verdict
		if reading.budget == 0 {
			// If it gets one later, its account goes on from then.
			l.account.at = 0
			continue
		}
		reading.rpo = v.RPO
		l.account = l.account.next(reading)
		v.Budget = verdict.Budget{Limit: reading.budget, Over: l.account.over, Unknown: l.account.unknown}
	}
}

func (b *budgetAccount) save() record.Budget {
	return record.Budget{
		Over: record.Duration(b.over), Unknown: record.Duration(b.unknown),
		At: record.Time(b.at), MetUntil: record.Time(b.metUntil), Interval: record.Duration(b.span),
	}
}

func restoreAccount(saved *record.Budget) budgetAccount {
	return budgetAccount{
		over: time.Duration(saved.Over), unknown: time.Duration(saved.Unknown),
		at: saved.At.Live(), metUntil: saved.MetUntil.Live(), span: time.Duration(saved.Interval), restored: true,
	}
}
