package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// fillFigures puts what was measured into the verdict.
func (l *link) fillFigures(state State) {
	v := l.verdict
	v.Key, v.AccountName, v.Skipped, v.ContactLosses = l.key, l.accountName, l.skipped, l.contactLosses
	if l.status != nil {
		v.Reported, v.Lag, v.Active, v.ErrorCode = true, l.status.Lag, l.status.Active, l.status.ErrorCode
	}
	if l.stream != nil {
		v.RaftLag = l.stream.RaftLag
	}
	v.OriginRate, v.OriginByteRate = l.origin.rates()
	if state == Diverged {
		// Sequences of two histories do not subtract, but all of the new one may be lacking.
		if l.origin.current() {
			first, _ := l.origin.local(l.origin.latest.FirstTime)
			v.RPO = snapshot.Maybe[time.Duration]{Value: age(l.now, first), Known: !first.IsZero()}
		}
		return
	}
	v.Behind, v.RPO, v.SyncRate, v.HistoryGap = l.gap.behind, l.recoveryPoint(), l.syncRate(), l.historyGap()
	if state == Unverified && !l.gap.doubt {
		v.Behind = snapshot.Maybe[uint64]{}
	}
	if state == CatchingUp {
		v.CatchUp = l.trend.catchUp()
	}
	// At a cold start, a few messages in flight would otherwise show the age of the whole stream.
	if !l.gap.level && l.progress.readings == 1 && l.contact.heard && !state.broken() && !l.proof.tight && !l.proof.dated {
		v.RPO = snapshot.Maybe[time.Duration]{}
	}
}
