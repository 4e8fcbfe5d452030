package testbed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"
)

// Password is that of every user in the default accounts.
const Password = "s3cret-pw"

// Accounts makes a config with the system account, whose user is "sys", and more accounts.
func Accounts(more string) string {
	return fmt.Sprintf("system_account: SYS\naccounts {\nSYS { users: [%s] }\n%s\n}", User("sys"), more)
}

// Account makes an account with JetStream and one user, for Accounts.
func Account(name, user, more string) string {
	return fmt.Sprintf("%q { jetstream: enabled, users: [%s]\n%s\n}\n", name, User(user), more)
}

// User makes a user with the default password.
func User(name string) string { return fmt.Sprintf("{user: %q, password: %q}", name, Password) }

// Spec is what differs between servers.
type Spec struct {
	// Name may be empty, for a server with no server_name.
	Name   string
	Domain string
	// Auth defaults to the system account and APP, whose user is "app".
	Auth string
	// Config is added as it is.
	Config      string
	NoJetStream bool
	// Program is a nats-server to run, in place of the one that all other servers use.
	Program string
}

// Server is one nats-server, embedded or a process of its own.
type Server struct {
	Spec
	ClientPort, MonitorPort int

	t        T
	dir      string
	embedded *server.Server
	process  *Process
}

// Start starts a server, and waits until it takes clients.
func Start(t T, spec Spec) *Server {
	t.Helper()
	SkipIfShort(t)
	s := &Server{Spec: spec, t: t, dir: t.TempDir(), ClientPort: FreePort(t), MonitorPort: FreePort(t)}
	s.Auth = cmp.Or(s.Auth, Accounts(Account("APP", "app", "")))
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// MonitorURL is the monitoring port's.
func (s *Server) MonitorURL() string { return "http://" + Loopback(s.MonitorPort) }

// URL is the client port's, with the login of a user in the default accounts, or none.
func (s *Server) URL(user string) string {
	if user == "" {
		return "nats://" + Loopback(s.ClientPort)
	}
	return fmt.Sprintf("nats://%s:%s@%s", user, Password, Loopback(s.ClientPort))
}

func (s *Server) writeConfig() string {
	config := fmt.Sprintf("listen: %q\nhttp: %q\n", Loopback(s.ClientPort), Loopback(s.MonitorPort))
	if s.Name != "" {
		config += fmt.Sprintf("server_name: %q\n", s.Name)
	}
	if !s.NoJetStream {
		domain := ""
		if s.Domain != "" {
			domain = fmt.Sprintf(", domain: %q", s.Domain)
		}
		config += fmt.Sprintf("jetstream { store_dir: %q, max_memory_store: 4GB, max_file_store: 8GB%s }\n", s.dir, domain)
	}
	path := filepath.Join(s.dir, "server.conf")
	Must(s.t, os.WriteFile(path, []byte(config+s.Auth+"\n"+s.Config+"\n"), 0o600))
	return path
}

// Start starts a stopped server again, with the same ports and store.
func (s *Server) Start() {
	s.t.Helper()
	config := s.writeConfig()
	if program := cmp.Or(s.Program, os.Getenv(ServerVariable)); program != "" {
		s.process = Run(s.t, exec.Command(program, "-c", config))
	} else {
		options, err := server.ProcessConfigFile(config)
		Must(s.t, err)
		options.NoSigs, options.NoLog = true, true
		s.embedded, err = server.NewServer(options)
		Must(s.t, err)
		s.embedded.Start()
	}
	Retry(s.t, "server "+s.Name, func() error {
		if s.process != nil {
			select {
			case <-s.process.Ended:
				s.t.Fatalf("nats-server ended:\n%s", s.process.Output.String())
			default:
			}
		}
		conn, err := net.Dial("tcp", Loopback(s.ClientPort))
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// Stop ends the server. It is safe to call twice.
func (s *Server) Stop() {
	if s.embedded != nil {
		s.embedded.Shutdown()
		s.embedded.WaitForShutdown()
	}
	if s.process != nil {
		s.process.Stop()
	}
	s.embedded, s.process = nil, nil
}

// Kill ends the server with no warning to its peers. An embedded one can only be stopped.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // It fails only for a process that has ended.
	}
	s.Stop()
}

// Pid is for a server that is a process of its own.
func (s *Server) Pid() int { return s.process.Process.Pid }

// Store is the folder that has the server's streams.
func (s *Server) Store() string { return filepath.Join(s.dir, "jetstream") }

// Reload applies a changed Spec, as SIGHUP does.
func (s *Server) Reload() {
	s.t.Helper()
	type varz struct {
		Loaded string `json:"config_load_time"`
	}
	var before, after varz
	Must(s.t, s.Get("/varz", &before))
	s.writeConfig()
	if s.embedded != nil {
		Must(s.t, s.embedded.Reload())
	} else {
		Must(s.t, s.process.Process.Signal(syscall.SIGHUP))
	}
	WaitFor(s.t, "the reload", func() bool { return s.Get("/varz", &after) == nil && after != before })
}

var monitorClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}

// Get decodes a monitoring page.
func (s *Server) Get(page string, into any) error {
	response, err := monitorClient.Get(s.MonitorURL() + page)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into)
}
