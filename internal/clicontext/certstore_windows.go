package clicontext

import (
	"github.com/nats-io/jsm.go/natscontext"
	"github.com/nats-io/nats.go"
)

// certStoreOptions leaves a context that uses Windows' certificate store to jsm.go.
func certStoreOptions(path string) ([]nats.Option, error) {
	named, err := natscontext.NewFromFile(path)
	if err != nil {
		return nil, err
	}
	return named.NATSOptions()
}
