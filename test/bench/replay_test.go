//go:build bench && linux

package bench_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
)

// No real server on one machine holds these estates, so their replies are made from the server's own types.

var (
	born = time.Now().Add(-time.Hour).UTC()
	// stampedNow stands for the time of each request.
	stampedNow = time.Date(2001, 2, 3, 4, 5, 6, 123456789, time.UTC)
)

// replayed is one standalone server, in a domain of its name.
type replayed struct {
	name     string
	accounts map[string][]server.StreamDetail
	remotes  []server.RemoteLeafOptsVarz
	leafs    []*server.LeafInfo
	// moves makes the first stream of the account APP grow at each gather.
	moves bool
}

func newReplayed(name string) *replayed {
	return &replayed{name: name, accounts: map[string][]server.StreamDetail{}}
}

// add makes a stream that has ten messages.
func (r *replayed) add(account string, config server.StreamConfig) *server.StreamDetail {
	config.Replicas, config.Storage = 1, server.FileStorage
	stream := server.StreamDetail{
		Name: config.Name, Created: born, Cluster: &server.ClusterInfo{Leader: r.name}, Config: &config,
		State: server.StreamState{Msgs: 10, Bytes: 500, FirstSeq: 1, FirstTime: born, LastSeq: 10, LastTime: born},
	}
	status := func(link *server.StreamSource) *server.StreamSourceInfo {
		active := 100 * time.Millisecond
		if len(r.leafs) < len(r.remotes) {
			active = time.Hour
		}
		return &server.StreamSourceInfo{Name: link.Name, External: link.External, FilterSubject: link.FilterSubject, Active: active, Seq: 10}
	}
	if config.Mirror != nil {
		stream.Mirror = status(config.Mirror)
	}
	for _, link := range config.Sources {
		stream.Sources = append(stream.Sources, status(link))
	}
	r.accounts[account] = append(r.accounts[account], stream)
	return &r.accounts[account][len(r.accounts[account])-1]
}

// join makes r a leaf of the hub, for one account, and gives the way to the hub's streams.
func (r *replayed) join(hub *replayed, account string, connected bool) *server.ExternalStream {
	r.remotes = append(r.remotes, server.RemoteLeafOptsVarz{LocalAccount: account, URLs: []string{"127.0.0.1:7422"}})
	if connected {
		r.leafs = append(r.leafs, &server.LeafInfo{Name: hub.name, Account: account, IsSpoke: true, IP: "127.0.0.1", Port: 7422, RTT: "1ms"})
		hub.leafs = append(hub.leafs, &server.LeafInfo{Name: r.name, Account: account, IP: "127.0.0.1", Port: 10_000 + len(hub.leafs), RTT: "1ms"})
	}
	return &server.ExternalStream{ApiPrefix: "$JS." + hub.name + ".API"}
}

func (r *replayed) page(request *http.Request, name string) any {
	switch query := request.URL.Query(); name {
	case "varz":
		return &server.Varz{
			ID: "ID-" + r.name, Name: r.name, Version: server.VERSION, Start: born, Now: stampedNow, Leafs: len(r.leafs),
			LeafNode:  server.LeafNodeOptsVarz{Remotes: r.remotes},
			JetStream: server.JetStreamVarz{Config: &server.JetStreamConfig{Domain: r.name}, Stats: &server.JetStreamStats{}},
		}
	case "leafz":
		return &server.Leafz{ID: "ID-" + r.name, Now: stampedNow, NumLeafs: len(r.leafs), Leafs: r.leafs}
	case "jsz":
		jsz := &server.JSInfo{ID: "ID-" + r.name, Now: stampedNow}
		for account, streams := range r.accounts {
			detail := &server.AccountDetail{Name: account, Id: account}
			for _, stream := range streams {
				detail.Streams = append(detail.Streams, asAsked(stream, query.Has("config"), query.Has("consumers")))
			}
			jsz.AccountDetails = append(jsz.AccountDetails, detail)
		}
		return jsz
	default:
		return &server.HealthStatus{Status: "ok"}
	}
}

func asAsked(stream server.StreamDetail, withConfig, withConsumers bool) server.StreamDetail {
	all := stream.DirectConsumer
	if stream.DirectConsumer = nil; !withConfig {
		stream.Config = nil
	}
	for i := 0; withConsumers && i < len(all); i++ {
		consumer := *all[i]
		if stream.DirectConsumer = append(stream.DirectConsumer, &consumer); !withConfig {
			consumer.Config = nil
		}
	}
	return stream
}

// serve gives the flags that read the servers.
func serve(t *testing.T, servers []*replayed) (flags []string) {
	t.Helper()
	mux := http.NewServeMux()
	listener := httptest.NewServer(mux)
	t.Cleanup(listener.Close)
	for _, r := range servers {
		flags = append(flags, "-s", listener.URL+"/"+r.name)
		// A collector asks one server for one page at a time.
		made := map[string][]byte{}
		mux.HandleFunc("/"+r.name+"/{page}", func(w http.ResponseWriter, request *http.Request) {
			key := request.URL.String()
			if r.moves && request.PathValue("page") == "varz" {
				state := &r.accounts["APP"][0].State
				state.Msgs, state.LastSeq, state.LastTime = state.Msgs+1, state.LastSeq+1, time.Now().UTC()
				clear(made)
			}
			if made[key] == nil {
				var err error
				made[key], err = json.MarshalIndent(r.page(request, request.PathValue("page")), "", "  ")
				assert.NoError(t, err)
			}
			spell := func(at time.Time) []byte { return at.UTC().AppendFormat(nil, time.RFC3339Nano) }
			_, _ = w.Write(bytes.Replace(made[key], spell(stampedNow), spell(time.Now()), 1))
		})
	}
	return flags
}
