package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
)

// Dial connects to one of the address's seeds, or says what is wrong.
func Dial(ctx context.Context, address target.Address, login []nats.Option) (*Conn, error) {
	// Leave time to find out what kind of port stayed silent.
	patience := 5 * time.Second
	if deadline, set := ctx.Deadline(); set {
		patience = min(patience, time.Until(deadline)/time.Duration(len(address.URLs)+1))
	}
	conn := &Conn{waiting: map[*waiter]struct{}{}}
	options := append(slices.Clone(login),
		nats.Name("natslag"), nats.Timeout(patience), nats.ErrorHandler(conn.onError),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectBufSize(-1),
		nats.PingInterval(10*time.Second), nats.FlusherTimeout(patience))

	dialled := make(chan error, 1)
	go func() {
		var err error
		conn.Conn, err = nats.Connect(address.String(), options...)
		dialled <- err
	}()
	select {
	case err := <-dialled:
		if err != nil {
			return nil, explainDial(ctx, address, err)
		}
		return conn, nil
	case <-ctx.Done():
		go func() {
			if <-dialled == nil {
				conn.Close()
			}
		}()
		return nil, errors.New("timed out while connecting")
	}
}

const tlsFirstHint = "if the server has handshake_first, set tls_handshake_first or --tlsfirst"

func explainDial(ctx context.Context, address target.Address, err error) error {
	host := address.URLs[0].Host
	if explained := explainTLS(err); explained != nil {
		return explained
	}
	var timeout net.Error
	switch {
	case strings.Contains(strings.ToLower(err.Error()), "authorization violation"):
		return snapshot.LoginError(`the server refused the login, saying "Authorization Violation": check the user, password, token or credentials`)
	case errors.Is(err, nats.ErrNoServers):
		return fmt.Errorf("cannot connect: connection refused (%w)", err)
	case errors.As(err, &timeout) && timeout.Timeout():
		if line := greeting(ctx, host, "GET /varz HTTP/1.0\r\n\r\n"); strings.HasPrefix(line, "HTTP/") {
			return snapshot.SetupError(fmt.Sprintf("this is a monitoring port, not a client port: the server answers %q; use http://%s, or the client port (often 4222)", line, host))
		}
		return errors.New("timed out while connecting; " + tlsFirstHint)
	case errors.Is(err, io.EOF):
		return errors.New("the server hung up without a greeting; " + tlsFirstHint)
	default:
		return fmt.Errorf("cannot connect: %w", err)
	}
}

// greeting returns the first line that a port sends, to tell what kind of port it is.
func greeting(ctx context.Context, address, prompt string) string {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return ""
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, prompt); err != nil {
		return ""
	}
	line, _ := bufio.NewReader(io.LimitReader(conn, 64)).ReadString('\n')
	return strings.TrimSpace(line)
}
