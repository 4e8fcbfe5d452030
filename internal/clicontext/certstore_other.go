//go:build !windows

package clicontext

import (
	"errors"

	"github.com/nats-io/nats.go"
)

func certStoreOptions(string) ([]nats.Option, error) {
	return nil, errors.New("windows_cert_store works only on Windows")
}
