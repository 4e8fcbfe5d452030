package read

import (
	"context"
	"regexp"
	"slices"
	"time"
)

// How long to wait before /healthz is asked again: after it could not tell, and after it named a stream.
const (
	healthRetry   = 10 * time.Second
	healthRecheck = time.Minute
)

// recovery knows the streams that a server has failed to load. They are in no /jsz, and only /healthz
// names them. That page is costly, so it is asked once in a server's life, and again only while all is not well.
type recovery struct {
	serverID string
	// askAt is zero when there is no reason to ask.
	askAt  time.Time
	failed []accountStream
}

type wireHealthz struct {
	Error  string `json:"error"`
	Errors []struct {
		Error string `json:"error"`
	} `json:"errors"`
}

// 2.9 names the stream only in this text.
var (
	unhealthyStream   = regexp.MustCompile(`^JetStream stream '(.+) > ([^ ]+)' `)
	unhealthyConsumer = regexp.MustCompile(`^JetStream consumer `)
)

// refresh comes before /jsz, so that a stream which is only being made shows there.
func (r *recovery) refresh(ctx context.Context, from endpoint, serverID string) {
	now := time.Now()
	if r.serverID == serverID && (r.askAt.IsZero() || now.Before(r.askAt)) {
		return
	}
	*r = recovery{serverID: serverID}
	// The rest of the gather must not wait for a page that a proxy or a permission may withhold.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var health wireHealthz
	if err := fetchInto(ctx, from, healthzPage, query{Details: true}, &health); err != nil {
		if ctx.Err() != nil {
			r.askAt = now.Add(healthRecheck)
		}
		return
	}
	texts := []string{health.Error}
	for _, one := range health.Errors {
		texts = append(texts, one.Error)
	}
	for _, text := range texts {
		if match := unhealthyStream.FindStringSubmatch(text); match != nil && checkNames(match[1:]...) == nil {
			r.failed = append(r.failed, accountStream{match[1], match[2]})
		} else if text != "" && !unhealthyConsumer.MatchString(text) {
			r.askAt = now.Add(healthRetry)
		}
	}
	if len(r.failed) > 0 {
		r.askAt = now.Add(healthRecheck)
	}
}

// unloaded leaves out the streams that the server does list, which are unhealthy in some other way.
func (r *recovery) unloaded(rows []*streamRow) []accountStream {
	if len(r.failed) == 0 {
		return nil
	}
	listed := make(map[accountStream]bool, len(rows))
	for _, row := range rows {
		listed[accountStream{row.Key.Account, row.Key.Name}] = true
	}
	r.failed = slices.DeleteFunc(r.failed, func(s accountStream) bool { return listed[s] })
	return r.failed
}
