package read

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	concurrentProbes = 8
	// mostSubjects and longestWalk bound the search for a source's last message.
	mostSubjects = 8
	longestWalk  = 16
)

// storedMessage has no field for the payload, so that none is kept.
type storedMessage struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Headers []byte    `json:"hdrs"`
}

// message asks the stream's leader; a direct get could be answered by a mirror. Seq is 0 for none.
func (j *jetStreamAPI) message(ctx context.Context, stream *snapshot.Stream, request api.JSApiMsgGetRequest) (storedMessage, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return storedMessage{}, err
	}
	data, _, err := j.call(ctx, fmt.Sprintf(api.JSApiMsgGetT, stream.Key.Name), body)
	if err != nil {
		return storedMessage{}, err
	}
	var reply struct {
		Message storedMessage `json:"message"`
		Error   *api.ApiError `json:"error"`
	}
	switch err := decode(data, &reply); {
	case err != nil:
		return storedMessage{}, err
	case reply.Error != nil && reply.Error.ErrCode != codeNoMessage:
		return storedMessage{}, serverSays(reply.Error)
	case reply.Error == nil && reply.Message.Seq == 0:
		return storedMessage{}, errWrongShape
	}
	return reply.Message, nil
}

// probe answers one request. atCopy and atOrigin are nil where no user can safely ask.
func probe(ctx context.Context, atCopy, atOrigin *jetStreamAPI, request snapshot.ProbeRequest) (snapshot.Probe, error) {
	var result snapshot.Probe
	var err error
	if request.FindPosition && atCopy != nil {
		if result, err = atCopy.findPosition(ctx, request); err != nil {
			return result, err
		}
	}
	after := max(request.After, result.Position.Value)
	if atOrigin == nil || request.FindPosition && !result.Position.Known && !result.Exact || after >= request.Origin.State.LastSeq {
		return result, nil
	}

	filters := []string{">"}
	if request.Link.Filtered() {
		filters = filters[:0]
		for _, transform := range request.Link.Transforms {
			filters = append(filters, transform.Source)
		}
	}
	for _, filter := range filters {
		// Asking for the next message when there is none counts as an API error, so look first.
		last, err := atOrigin.message(ctx, request.Origin, api.JSApiMsgGetRequest{LastFor: filter})
		if err != nil {
			return result, err
		}
		next := last
		if last.Seq > after+1 {
			if next, err = atOrigin.message(ctx, request.Origin, api.JSApiMsgGetRequest{Seq: after + 1, NextFor: filter}); err != nil {
				return result, err
			}
		}
		if next.Seq > after && (result.NextSeq == 0 || next.Seq < result.NextSeq) {
			result.NextSeq, result.NextTime = next.Seq, next.Time
		}
	}
	result.Searched = true
	return result, nil
}

// findPosition looks in the copy for the last message that came through a source.
func (j *jetStreamAPI) findPosition(ctx context.Context, request snapshot.ProbeRequest) (snapshot.Probe, error) {
	var result snapshot.Probe
	state, config := request.Copy.State, request.Copy.Config
	if state.Messages == 0 || config == nil {
		return result, nil
	}
	// 2.9's header does not say which link a message came through, so any could be this one's last.
	unclear := false
	// take reports whether the message came through the link.
	take := func(message storedMessage) bool {
		header, parsed := parseSourceHeader(message.Headers)
		ours := parsed && header.isFrom(request.Link)
		unclear = unclear || parsed && header.filters == ""
		if ours && header.seq >= result.Position.Value {
			result.Position, result.Stored = snapshot.Known(header.seq), message.Time
		}
		return ours
	}
	// A later message of the link may have been removed from a stream with holes.
	noHoles := state.Deleted() == 0 && !config.Consumed

	subjects := storedSubjects(request)
	allOurs := true
	var newest uint64
	for _, subject := range subjects {
		message, err := j.message(ctx, request.Copy, api.JSApiMsgGetRequest{LastFor: subject})
		if err != nil {
			return result, err
		}
		if take(message) {
			newest = max(newest, message.Seq)
		} else if message.Seq > 0 {
			allOurs = false
		}
	}
	if newest >= state.LastSeq || allOurs && noHoles && (newest > 0 || state.FirstSeq <= 1) {
		result.Exact = true
		return result, nil
	}

	// Other writers share the link's subjects, so walk back from the end.
	for seq := state.LastSeq; seq >= max(state.FirstSeq, 1) && state.LastSeq-seq < longestWalk; seq-- {
		message, err := j.message(ctx, request.Copy, api.JSApiMsgGetRequest{Seq: seq})
		if err != nil {
			return result, err
		}
		if take(message) || seq == 1 {
			result.Exact = !unclear && (noHoles || seq == state.LastSeq)
			break
		}
	}
	return result, nil
}

// storedSubjects gives patterns that match all that the copy stores for a link.
func storedSubjects(request snapshot.ProbeRequest) []string {
	var subjects []string
	for _, transform := range request.Link.Transforms {
		subject := transform.Source
		if transform.Destination != "" {
			subject = destinationPattern(transform.Destination)
		}
		subjects = append(subjects, subject)
	}
	if origin := request.Origin.Config; len(subjects) == 0 && origin != nil && len(origin.Links) == 0 && !origin.Rewrites {
		subjects = origin.Subjects
	}
	if len(subjects) == 0 || len(subjects) > mostSubjects || request.Copy.Config.Rewrites || slices.Contains(subjects, ">") {
		return []string{">"}
	}
	return subjects
}

// destinationPattern widens a transform's destination from its first mapping function on.
func destinationPattern(destination string) string {
	tokens := strings.Split(destination, ".")
	for i, token := range tokens {
		if strings.HasPrefix(token, "{{") || len(token) > 1 && token[0] == '$' && token[1] >= '0' && token[1] <= '9' {
			return strings.Join(append(tokens[:i], ">"), ".")
		}
	}
	return destination
}

// prober picks the account user that can read a stream's messages without crossing a leaf.
type prober struct {
	snap  *snapshot.Snapshot
	users map[snapshot.StreamKey][]*accountReading
}

func (p *prober) userFor(stream *snapshot.Stream) *jetStreamAPI {
	for _, user := range p.users[stream.Key] {
		from := user.listing.From.Site
		if !user.api.mayCrossLeaf && (from == stream.Key.Site || p.throughGateway(from, stream, user.api.conn.MaxPayload())) {
			return user.api
		}
	}
	return nil
}

// throughGateway reports whether another cluster of the same JetStream is safe to probe. A leaf
// can extend a JetStream too, and only monitoring data tells the two apart. Without that data, a
// stream is probed only if none of its messages can be large enough to close a leaf.
func (p *prober) throughGateway(from snapshot.Site, stream *snapshot.Stream, maxPayload int64) bool {
	monitored := false
	for _, server := range p.snap.Servers {
		other := from
		if server.Site == from {
			other = stream.Key.Site
		} else if server.Site != stream.Key.Site {
			continue
		}
		monitored = true
		if slices.ContainsFunc(server.Gateways.Value, func(g snapshot.Gateway) bool { return g.Name == other.Cluster }) {
			return true
		}
	}
	largest := stream.State.Bytes
	if stream.Config != nil && stream.Config.MaxMessageSize > 0 {
		largest = min(largest, stream.Config.MaxMessageSize)
	}
	return !monitored && largest < uint64(max(maxPayload, 0))/2
}

func (p *prober) run(ctx context.Context, requests []snapshot.ProbeRequest, notes *findings) {
	results := make([]snapshot.Probe, len(requests))
	indexes := make([]int, len(requests))
	for i := range indexes {
		indexes[i] = i
	}
	eachConcurrently(indexes, concurrentProbes, func(i int) {
		request := requests[i]
		var err error
		results[i], err = probe(ctx, p.userFor(request.Copy), p.userFor(request.Origin), request)
		results[i].Answered = time.Now()
		if errors.Is(err, errDenied) {
			notes.warn("cannot probe messages: " + err.Error())
		} else if err != nil && ctx.Err() != nil {
			notes.warn("not every probe was answered before the timeout")
		}
	})
	for i, request := range requests {
		if request.Copy.Probes == nil {
			request.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{}
		}
		request.Copy.Probes[request.Link.ID] = results[i]
	}
}
