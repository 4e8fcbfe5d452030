package diagnose

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// The causes here are about what the copy holds, however well the link runs now.

const keepLonger = "Make the origin keep messages for longer than an outage lasts."

func (d *diagnoser) skipped() diagnosis {
	if d.Loss != evidence.Skipped {
		return diagnosis{}
	}
	found := diagnosis{
		verdict.MessagesSkipped, "Messages were passed over and never stored.", "The link will not go back for them. " + keepLonger,
		fmt.Sprintf("This link skipped %s.", words.Messages(d.Totals.LastSkipped)),
	}
	if d.HistoryGap.Value >= d.Totals.LastSkipped && !d.IsMirror() {
		found.next = "The origin still holds them. To copy them, remove the source and add it with opt_start_seq."
		if d.GapMayBeDuplicates {
			found.next = "The origin still holds them. A source drops messages that reuse a Nats-Msg-Id, and would again: " +
				"give each its own id, shorten the copy's duplicate_window, or use a mirror. `natslag verify` names them."
		}
	} else if lossy := d.struck(risk.Skips); lossy.cause != "" {
		found.cause, found.reason, found.next = lossy.cause, lossy.reason, lossy.next
	}
	return found
}

func (d *diagnoser) holes() diagnosis {
	if d.Missing.Value == 0 {
		return diagnosis{}
	}
	found := diagnosis{
		verdict.CopyHasHoles, "The copy has holes where its origin holds messages.",
		"The link will not go back for them. Find out whether the copy's store is damaged or someone deleted from it, and make a new copy beside it.",
		fmt.Sprintf("It is missing at least %s.", words.Messages(d.Missing.Value)),
	}
	// Another replica still has them.
	if damaged := d.struck(risk.LeavesHoles); damaged.cause != "" {
		found.cause, found.reason, found.next = damaged.cause, damaged.reason, damaged.next
	}
	return found
}

func (d *diagnoser) possiblySkipped() diagnosis {
	if d.Loss != evidence.PossiblySkipped {
		return diagnosis{}
	}
	return diagnosis{
		verdict.PossiblySkipped, "The link may have skipped messages that it should have copied: the origin dropped some while it was behind, or the source started late.",
		"Check what the copy holds from that time. " + keepLonger, fmt.Sprintf("That was %s ago.", words.Duration(d.Now.Since(d.Totals.PossiblySkippedAt))),
	}
}

func (d *diagnoser) historySuspect() diagnosis {
	if d.History != evidence.Suspect {
		return diagnosis{}
	}
	return diagnosis{
		cause:  verdict.HistorySuspect,
		reason: "The sequences and timestamps of the copy and the origin do not fit in one order. Clocks that differ can do that too.",
		next:   "If it lasts, compare the copy's last message with the origin's of the same sequence.",
	}
}

func (d *diagnoser) originRecreated() diagnosis {
	var text string
	switch c := d.Conflict; c.Kind {
	case evidence.NewHistory:
		text = fmt.Sprintf("The origin started a new history, and the copy holds the old one up to sequence %d.", c.UpTo)
	case evidence.TwoTimestamps:
		text = fmt.Sprintf("Sequence %d is stamped %s in the copy and %s in the origin.",
			c.Seq, c.InCopy.Time().Format(time.RFC3339Nano), c.InOrigin.Time().Format(time.RFC3339Nano))
	case evidence.Ahead:
		text = fmt.Sprintf("The copy was at sequence %d when the origin ended at %d.", c.Seq, c.Head)
	case evidence.OlderThanOrigin:
		text = fmt.Sprintf("The copy had sequence %d before the origin stored its message of that number.", c.Seq)
	case evidence.TooFewMessages:
		text = "The copy is older than its origin, and has stored too few messages to hold all of the origin's."
	}
	return diagnosis{verdict.OriginRecreated, "The copy holds another history than its origin.", "Back up the copy, then decide which history to keep.", text}
}
