package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/verify"
)

func verifyCommand() *cobra.Command {
	var options verify.Options
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Compare copies with their origins, message by message",
		Long: `Compares subjects, headers and payloads, and a mirror's sequences and timestamps, up to where each
origin was at the start. It waits up to --timeout for a copy to get there. It needs an account user at
each end that may get messages. It only reads, and prints and keeps no payload. Ctrl-C gives the result
so far.

Exit codes:
  0  the same, apart from messages that the origin removed, or that the copy's own settings removed
  1  a copy has extra or duplicate messages, and lacks none
  2  a message is missing or different, or a bucket's copy serves a key that was removed
  3  it could not tell, a copy has yet to receive some messages, or the usage or config is wrong`,
		Example: "  natslag verify --context primary --context dr --stream ORDERS-ARCHIVE --all",
	}
	cmd.Flags().Uint64Var(&options.Last, "last", 10_000, "compare the last so many `sequences` of each origin")
	cmd.Flags().BoolVar(&all, "all", false, "compare every message")
	cmd.Flags().IntVar(&options.Rate, "rate", 2000, "read at most so many `messages` a second at each end; 0 is no limit")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("last", "all")
	return withReadOnlyCollectors(cmd, func(c *natslag.Collector) { c.ProbeMessages = true }, func(cmd *cobra.Command, collectors readOnlyCollectors) error {
		if options.Last == 0 {
			return errors.New("--last must be above 0; --all compares every message")
		} else if options.Rate < 0 {
			return errors.New("--rate must not be negative")
		}
		if all {
			options.Last = 0
		}
		assessment, err := collectors.Assess(cmd.Context())
		if err != nil {
			return err
		}
		// From here the heap is small, and nearly all garbage.
		defaultGOGC(200)
		progress := &progressLine{out: os.Stderr, columns: styleOf(os.Stderr).Columns, links: assessment.Links}
		options.Progress = progress.show
		results := collectors.Verify(cmd.Context(), assessment.Links, options)
		progress.clear()

		found := report.Verification{Assessment: assessment, Results: results}
		if asJSON {
			err = found.WriteJSON(cmd.OutOrStdout())
		} else {
			err = found.Write(cmd.OutOrStdout(), styleOf(cmd.OutOrStdout()))
		}
		return exitError{[...]int{verify.Same: 0, verify.HasMore: 1, verify.Differs: 2, verify.CouldNotTell: exitUnknown}[found.Outcome()], err}
	})
}

// progressLine is one line that is drawn over. It has no columns where there is no terminal.
type progressLine struct {
	out     io.Writer
	columns int
	links   []verdict.Verdict
	shownAt time.Time
}

const eraseLine = "\r\x1b[K"

func (p *progressLine) show(r *verify.Result) {
	if p.columns == 0 || time.Since(p.shownAt) < 200*time.Millisecond {
		return
	}
	p.shownAt = time.Now()
	share := 100 * float64(r.Reached-min(r.Reached, r.From-1)) / float64(r.To-min(r.To, r.From)+1)
	number := 1 + slices.IndexFunc(p.links, func(v verdict.Verdict) bool { return v.Key == r.Link.Key })
	text := fmt.Sprintf("link %d of %d: %3.0f%%, %d compared, %s", number, len(p.links), min(share, 100), r.Compared(), report.LinkName(r.Link))
	fmt.Fprint(p.out, eraseLine+runewidth.Truncate(text, p.columns-1, ""))
}

func (p *progressLine) clear() {
	if !p.shownAt.IsZero() {
		fmt.Fprint(p.out, eraseLine)
	}
}
