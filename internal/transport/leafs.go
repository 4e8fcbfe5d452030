package transport

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/wire"
)

const (
	userInfoSubject = "$SYS.REQ.USER.INFO"
	countSubject    = "$SYS.REQ.ACCOUNT.PING.STATZ"
)

// Leafs is how an ordinary user finds the leaf nodes of its account. It holds only for as long as the connection keeps its Peer.
//
// A count is answered only at the hub. A roll call is answered by every leaf, and so costs bytes on each link.
type Leafs struct {
	conn *Conn
	// replies lasts, because each new subscription is told to every leaf.
	replies *nats.Subscription
	inbox   string
	// replied wakes whoever waits for a reply.
	replied chan struct{}
	// uncountable is true if the user may not ask for a count.
	uncountable bool

	mu sync.Mutex
	// countReply is where the answers to the latest count go, and counts has them by server id.
	countReply string
	asks       int
	counts     map[string]int
	// domains has the answers to the latest roll call, by server id.
	domains map[string]string
}

// NewLeafs subscribes to the replies, and asks nothing yet.
func NewLeafs(conn *Conn) (*Leafs, error) {
	l := &Leafs{conn: conn, inbox: conn.NewInbox(), replied: make(chan struct{}, 1), uncountable: !conn.User.publish.Allows(countSubject)}
	var err error
	l.replies, err = conn.Subscribe(l.inbox+".*", l.take)
	return l, err
}

// Close ends the subscription.
func (l *Leafs) Close() { _ = l.replies.Unsubscribe() } // It fails only when the connection is gone.

func (l *Leafs) rollReply() string { return l.inbox + ".roll" }

func (l *Leafs) take(message *nats.Msg) {
	var reply wire.LeafReply
	if wire.Decode(message.Data, &reply) != nil || reply.Server.ID == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch message.Subject {
	case l.rollReply():
		l.domains[reply.Server.ID] = reply.Server.Domain
	case l.countReply:
		l.counts[reply.Server.ID] = reply.Leafs()
	}
	select {
	case l.replied <- struct{}{}:
	default:
	}
}

// Count asks the hub's servers how many leaf connections the account has, and waits for the nearest.
func (l *Leafs) Count(ctx context.Context) {
	l.mu.Lock()
	l.asks++
	l.countReply, l.counts = l.inbox+"."+strconv.Itoa(l.asks), map[string]int{}
	reply := l.countReply
	l.mu.Unlock()
	if l.uncountable {
		return
	}
	ctx, done := l.conn.watch(ctx, countSubject)
	defer done()
	if l.conn.PublishRequest(countSubject, reply, onlyAtHub(l.conn.Peer)) != nil {
		return
	}
	for _, answered := l.Counted(); !answered && l.Await(ctx); {
		_, answered = l.Counted()
	}
	if errors.Is(context.Cause(ctx), ErrDenied) {
		l.uncountable = true
	} else if l.conn.Peer.Cluster != "" {
		// Nothing says how many other servers the hub has.
		time.Sleep(discoveryQuiet)
	}
}

// onlyAtHub is a request that the servers of other sites leave unanswered.
func onlyAtHub(hub Peer) []byte {
	request := struct {
		Domain  string `json:"domain,omitempty"`
		Cluster string `json:"cluster,omitempty"`
		Name    string `json:"server_name,omitempty"`
		// A server that has leafs and no client would not answer otherwise.
		Unused bool `json:"include_unused"`
	}{Unused: true}
	switch {
	case hub.Domain != "":
		request.Domain = hub.Domain
	case hub.Cluster != "":
		request.Cluster = hub.Cluster
	default:
		request.Name = hub.Name
	}
	body, _ := json.Marshal(request) // Strings always encode.
	return body
}

// Counted sums the answers to the latest count. It is not known until the connected server has given its own.
func (l *Leafs) Counted() (connections int, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, count := range l.counts {
		connections += count
	}
	_, known = l.counts[l.conn.Peer.ID]
	return connections, known
}

// CallRoll asks every leaf for its domain, and does not wait.
func (l *Leafs) CallRoll() error {
	l.mu.Lock()
	l.domains = map[string]string{}
	l.mu.Unlock()
	if !l.conn.User.publish.Allows(userInfoSubject) {
		return errors.New("allow " + userInfoSubject)
	}
	return l.conn.PublishRequest(userInfoSubject, l.rollReply(), nil)
}

// Roll gives the domains that have answered the latest roll call, and counts the leafs that have.
func (l *Leafs) Roll() (domains []string, leafs int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range l.domains {
		if _, atHub := l.counts[id]; !atHub {
			leafs++
		}
	}
	return slices.Collect(maps.Values(l.domains)), leafs
}

// Await waits for any further reply, and is false if ctx ends first.
func (l *Leafs) Await(ctx context.Context) bool {
	select {
	case <-l.replied:
		return true
	case <-ctx.Done():
		return false
	}
}
