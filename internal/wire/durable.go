package wire

import "github.com/natslag/natslag/internal/snapshot"

// Durable reports whether it is an application's durable consumer, and where that would resume.
// It takes the state of the consumer's stream.
func (c *Consumer) Durable(stream snapshot.State) (snapshot.Durable, bool) {
	durable := snapshot.Durable{
		Name: c.Name, Config: c.Config.whole,
		Resume: c.resume(stream), Idle: c.Pending == 0 && c.AckPending == 0,
	}
	if c.AckPending > 0 && c.Delivered.Reached >= durable.Resume {
		// Gaps and filters raise the first count, and redeliveries the second.
		passed := c.Delivered.Reached - durable.Resume + 1
		if c.AckFloor.Reached > 0 && c.Delivered.Sent >= c.AckFloor.Sent {
			passed = min(passed, c.Delivered.Sent-c.AckFloor.Sent)
		}
		durable.Repeats = passed - min(passed, c.AckPending)
	}
	return durable, c.Config.Durable != "" && !c.ServesACopy() && checkNames(c.Name) == nil
}

// resume never passes a message that the consumer has not finished with.
func (c *Consumer) resume(stream snapshot.State) uint64 {
	if c.Delivered.Sent == 0 {
		// It stands where it was told to start.
		return c.Delivered.Reached + 1
	}
	if c.AckFloor.Reached > 0 {
		return c.AckFloor.Reached + 1
	}
	// The floor can stay at 0 until the first acknowledgement, wherever the consumer began.
	filtered := c.Config.Filter != "" || len(c.Config.Filters) > 0
	gotEachMessage := !filtered && stream.Deleted() == 0 && c.Config.DeliverPolicy != "last_per_subject"
	start := max(c.Config.StartSeq, 1)
	if gotEachMessage && c.Delivered.Reached >= c.Delivered.Sent {
		start = max(start, c.Delivered.Reached-c.Delivered.Sent+1)
	}
	return start
}
