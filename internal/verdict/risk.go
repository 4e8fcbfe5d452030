package verdict

import "strings"

// Risk is a fault that has not struck yet. It leaves the link's severity alone.
type Risk struct {
	// Cause is what the link's cause will be if the fault strikes.
	Cause Cause
	// Reason and Next name nothing of the link itself, so that links with one risk can share them. Detail does.
	Reason, Next, Detail string
}

// Risks lists the causes that can be seen coming.
func Risks() []Cause {
	return []Cause{ImportMissing, LossyOrigin, MaxPayloadDiffers, StorageLow, ReplicaUnhealthy}
}

// Evidence is the reason with its detail.
func (r *Risk) Evidence() string { return strings.TrimSpace(r.Reason + " " + r.Detail) }
