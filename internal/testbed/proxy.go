package testbed

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy forwards TCP to one port, and can delay, cut, freeze or throttle what passes.
type Proxy struct {
	Port int

	passed atomic.Int64

	mu     sync.Mutex
	conns  map[net.Conn]bool
	cut    bool
	frozen bool
	// rate is in bytes a second for each direction of each connection. 0 is no limit.
	rate int
	// delay is for each direction.
	delay time.Duration
	// sent takes a copy of what clients send.
	sent io.Writer
}

// NewProxy starts a proxy to a loopback port.
func NewProxy(t T, to int) *Proxy {
	t.Helper()
	p := &Proxy{Port: FreePort(t), conns: map[net.Conn]bool{}, sent: io.Discard}
	listener, err := net.Listen("tcp", Loopback(p.Port))
	Must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client, to) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

func (p *Proxy) serve(client net.Conn, to int) {
	defer client.Close()
	upstream, err := net.Dial("tcp", Loopback(to))
	if err != nil {
		return
	}
	defer upstream.Close()
	p.mu.Lock()
	cut, sent, delay := p.cut, p.sent, p.delay
	p.conns[client] = true
	p.mu.Unlock()
	if !cut {
		var pumps sync.WaitGroup
		pumps.Go(func() { p.pump(upstream, delayed(client, delay), sent) })
		p.pump(client, delayed(upstream, delay), io.Discard)
		pumps.Wait()
	}
	p.mu.Lock()
	delete(p.conns, client)
	p.mu.Unlock()
}

func (p *Proxy) pump(to io.WriteCloser, from io.ReadCloser, record io.Writer) {
	defer to.Close()
	defer from.Close()
	buffer, out := make([]byte, chunkSize), io.MultiWriter(record, to)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		frozen, rate := p.faults()
		for ; frozen; frozen, rate = p.faults() {
			time.Sleep(10 * time.Millisecond)
		}
		if rate > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		p.passed.Add(int64(n))
		if _, err := out.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *Proxy) faults() (frozen bool, rate int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.frozen, p.rate
}

func (p *Proxy) set(cut, frozen bool, rate int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut, p.frozen, p.rate = cut, frozen, rate
	for conn := range p.conns {
		if cut {
			conn.Close()
		}
	}
}

// Record keeps all that clients send on connections made from now on.
func (p *Proxy) Record() *Output {
	p.mu.Lock()
	defer p.mu.Unlock()
	sent := &Output{}
	p.sent = sent
	return sent
}

// Delay adds to the round trip of connections made from now on. No fault changes it.
func (p *Proxy) Delay(roundTrip time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = roundTrip / 2
}

// Bytes counts all that has passed, both ways.
func (p *Proxy) Bytes() int64 { return p.passed.Load() }

// Cut closes all connections, and any new one.
func (p *Proxy) Cut() { p.set(true, false, 0) }

// Freeze keeps connections open, and passes nothing.
func (p *Proxy) Freeze() { p.set(false, true, 0) }

// Throttle passes so many bytes a second.
func (p *Proxy) Throttle(rate int) { p.set(false, false, rate) }

// Restore ends any fault.
func (p *Proxy) Restore() { p.set(false, false, 0) }
