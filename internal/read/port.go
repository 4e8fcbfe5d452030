package read

import (
	"context"
	"fmt"

	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// portReader reads one server through its monitoring port.
type portReader struct {
	port    transport.Port
	options Options
	server  serverReader
}

func newPortReader(from target.Target, options Options) *portReader {
	return &portReader{port: transport.Port{Target: from, ReplyLimit: options.ReplyLimit}, options: options}
}

func (p *portReader) read(ctx context.Context, result *reading) error {
	result.Kind = view.Port
	varz := &wire.Varz{}
	if err := transport.Fetch(ctx, &p.port, transport.Varz, transport.Query{}, varz); err != nil {
		return err
	}
	if err := varz.Check(); err != nil {
		return fmt.Errorf("varz: %w", err)
	}
	monitor := &transport.Monitor{Endpoint: &p.port, Varz: varz, Clock: p.options.Clock, ReplyLimit: p.options.ReplyLimit}
	server, err := p.server.read(ctx, monitor, p.port.Host(), result)
	result.Servers = []*view.Server{server}
	return err
}

func (p *portReader) close() { p.port.Close() }
