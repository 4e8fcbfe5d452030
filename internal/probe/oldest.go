package probe

import (
	"context"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
)

// findOldest looks in the copy for the first message that came through a source. Other writers may share
// its subjects, so it gives up after maxWalk messages.
func findOldest(ctx context.Context, j *transport.JetStream, request snapshot.ProbeRequest) (snapshot.Sourced, error) {
	var oldest snapshot.Sourced
	left := maxWalk
	for _, subject := range subjectsInCopy(request) {
		for seq := request.Copy.State.FirstSeq; left > 0; left-- {
			message, err := j.Message(ctx, request.Copy.Key.Name, api.JSApiMsgGetRequest{Seq: seq, NextFor: subject})
			if err != nil {
				return snapshot.Sourced{}, err
			}
			haveOlder := oldest.Seq > 0 && oldest.Seq < message.Seq
			if message.Seq == 0 || haveOlder {
				break
			}
			header, parsed := message.Source()
			if parsed && header.IsFrom(request.Link) {
				oldest = snapshot.Sourced{Message: message.Place(), OriginSeq: header.Seq, OriginID: header.OriginID}
				break
			}
			seq = message.Seq + 1
		}
	}
	return oldest, nil
}

// subjectsInCopy gives a few patterns that match all that the link stores.
func subjectsInCopy(request snapshot.ProbeRequest) []string {
	subjects := request.Link.StoredSubjects(request.Copy.Config, request.OriginSubjects)
	if len(subjects) > maxSubjects {
		return []string{">"}
	}
	return subjects
}
