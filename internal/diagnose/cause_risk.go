package diagnose

import (
	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// The causes here are risks that have struck. The risk says what is wrong, and these say when the link's trouble fits it.

func (d *diagnoser) struck(effect risk.Effect) diagnosis {
	for _, found := range d.Risks {
		if found.Effect == effect {
			return diagnosis{found.Cause, found.Reason, found.Next, found.Detail}
		}
	}
	return diagnosis{}
}

func (d *diagnoser) importMissing() diagnosis {
	if found := d.struck(risk.NoDelivery); found.cause != "" {
		return found
	}
	if d.v.State == verdict.Stalled || d.ErrorCode() == snapshot.CodeFlowControl {
		return d.struck(risk.Stalls)
	}
	return d.struck(risk.NoContact)
}

func (d *diagnoser) storageFull() diagnosis {
	if !d.Gap.Lacks() {
		return diagnosis{}
	}
	return d.struck(risk.RefusesAll)
}

// mayBeOversized is for the evidence: one look at a leaf that is down cannot tell why it is.
func (d *diagnoser) mayBeOversized() string {
	if d.v.Cause != verdict.LeafDown && d.v.Cause != verdict.Reconnecting {
		return ""
	}
	return d.oversized().reason
}
