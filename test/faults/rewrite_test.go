package faults_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// object is a JSON object.
type object = map[string]any

// rewritten gives a monitoring URL that edits a real server's /jsz, for what a test cannot make it
// do: have another clock, or be read at one exact moment.
func rewritten(t *testing.T, server *testbed.Server, edit func(jsz object)) string {
	t.Helper()
	target, err := url.Parse(server.MonitorURL())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(reply *http.Response) error {
		if reply.Request.URL.Path != "/jsz" {
			return nil
		}
		defer reply.Body.Close()
		var jsz object
		decoder := json.NewDecoder(reply.Body)
		decoder.UseNumber()
		if err := decoder.Decode(&jsz); err != nil {
			return err
		}
		edit(jsz)
		data, err := json.Marshal(jsz)
		reply.Body = io.NopCloser(bytes.NewReader(data))
		reply.Header.Set("Content-Length", strconv.Itoa(len(data)))
		return err
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL
}

func objects(list any) (all []object) {
	items, _ := list.([]any)
	for _, item := range items {
		all = append(all, item.(object))
	}
	return all
}

// row gives a stream's row, or an empty one.
func row(jsz object, stream string) object {
	for _, account := range objects(jsz["account_details"]) {
		for _, one := range objects(account["stream_detail"]) {
			if one["name"] == stream {
				return one
			}
		}
	}
	return object{}
}

func shift(parent object, key string, by time.Duration) {
	text, _ := parent[key].(string)
	if stamp, err := time.Parse(time.RFC3339Nano, text); err == nil {
		parent[key] = stamp.Add(by)
	}
}
