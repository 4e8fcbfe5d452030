// Package clicontext reads the contexts of the nats CLI.
//
// jsm.go's natscontext does the same, and the tests hold this package to it. It is not used here because it links
// nats-server and an expression language, which add a quarter to the collector's memory.
package clicontext

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"golang.org/x/net/proxy"
)

// Context is the part of a context's file that says how to connect.
type Context struct {
	URL         string `json:"url"`
	Domain      string `json:"jetstream_domain"`
	APIPrefix   string `json:"jetstream_api_prefix"`
	InboxPrefix string `json:"inbox_prefix"`
	SocksProxy  string `json:"socks_proxy"`

	User     string `json:"user"`
	Password secret `json:"password"`
	Token    secret `json:"token"`
	Creds    secret `json:"creds"`
	NKey     secret `json:"nkey"`
	JWT      secret `json:"user_jwt"`
	Seed     secret `json:"user_seed"`
	// NSC names a user in nsc's store, which then gives the URL and the credentials.
	NSC string `json:"nsc"`

	Cert     secret `json:"cert"`
	Key      secret `json:"key"`
	CA       secret `json:"ca"`
	TLSFirst bool   `json:"tls_first"`
	// CertStore is set for a client certificate that Windows keeps.
	CertStore string `json:"windows_cert_store"`

	path string
}

// Load takes a context's name, or the path of its file.
func Load(name string) (*Context, error) {
	path, err := pathOf(name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("unknown context: there is no %s", path)
	} else if err != nil {
		return nil, err
	}
	c := &Context{path: path}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, err
	}
	for _, file := range []*secret{&c.Creds, &c.NKey, &c.Cert, &c.Key, &c.CA} {
		*file = secret(expandPath(string(*file)))
	}
	if c.NSC != "" {
		profile, err := nscProfile(c.NSC)
		if err != nil {
			return nil, err
		}
		c.URL, c.Creds = cmp.Or(c.URL, strings.Join(profile.Operator.Service, ",")), cmp.Or(c.Creds, secret(profile.Creds))
	}
	c.URL = cmp.Or(c.URL, nats.DefaultURL)
	return c, nil
}

func pathOf(name string) (string, error) {
	if strings.HasSuffix(name, ".json") {
		return name, nil
	}
	if strings.Contains(name, "..") || strings.ContainsAny(name, `/\`) {
		return "", errors.New(`a name cannot have "..", "/" or "\" in it, and a file's path must end in .json`)
	}
	root := os.Getenv("XDG_CONFIG_HOME")
	if root == "" {
		account, err := user.Current()
		if err != nil {
			return "", err
		}
		root = filepath.Join(account.HomeDir, ".config")
	}
	return filepath.Join(root, "nats", "context", name+".json"), nil
}

// NATSOptions looks up the context's secrets, which can run a program that waits for a person.
func (c *Context) NATSOptions() ([]nats.Option, error) {
	if c.CertStore != "" {
		return certStoreOptions(c.path)
	}
	options, err := c.login()
	if err != nil {
		return nil, err
	}
	token, err := c.Token.text()
	if err != nil {
		return nil, fmt.Errorf("token: %w", err)
	}
	if token != "" {
		options = append(options, nats.Token(token))
	}
	if c.Cert != "" && c.Key != "" {
		if !c.Cert.isPath() || !c.Key.isPath() {
			return nil, errors.New("cert and key must be files")
		}
		options = append(options, nats.ClientCert(c.Cert.path(), c.Key.path()))
	}
	if !c.CA.isPath() {
		return nil, errors.New("ca must be a file")
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA.path()))
	}
	if c.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	if c.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(c.InboxPrefix))
	}
	if c.SocksProxy != "" {
		address, err := url.Parse(c.SocksProxy)
		if err != nil {
			// The error would quote a password.
			return nil, errors.New("socks_proxy is not a URL")
		}
		dialer, err := proxy.FromURL(address, proxy.Direct)
		if err != nil {
			return nil, fmt.Errorf("socks_proxy: %w", err)
		}
		options = append(options, nats.SetCustomDialer(dialer))
	}
	return options, nil
}

// login takes the first kind that is set, in the nats CLI's order.
func (c *Context) login() ([]nats.Option, error) {
	var option nats.Option
	var err error
	switch {
	case c.User != "":
		var password string
		password, err = c.Password.text()
		option = nats.UserInfo(c.User, password)
	case c.Creds != "" && c.Creds.isPath():
		option = nats.UserCredentials(c.Creds.path())
	case c.Creds != "":
		var creds []byte
		creds, err = c.Creds.read()
		option = nats.UserCredentialBytes(creds)
	case c.NKey != "":
		option, err = nkeyLogin(c.NKey)
	case c.JWT != "":
		option, err = jwtLogin(c.JWT, c.Seed)
	default:
		return nil, nil
	}
	return []nats.Option{option}, err
}

func nkeyLogin(seed secret) (nats.Option, error) {
	if seed.isPath() {
		return nats.NkeyOptionFromSeed(seed.path())
	}
	data, err := seed.read()
	if err != nil {
		return nil, err
	}
	pair, err := nkeys.ParseDecoratedNKey(data)
	if err != nil {
		return nil, fmt.Errorf("nkey: %w", err)
	}
	public, err := pair.PublicKey()
	return nats.Nkey(public, pair.Sign), err
}

func jwtLogin(jwtSecret, seedSecret secret) (nats.Option, error) {
	token, errToken := jwtSecret.text()
	seed, errSeed := seedSecret.text()
	if seed == "" {
		// A bearer token signs nothing.
		return nats.UserJWT(func() (string, error) { return token, nil }, func([]byte) ([]byte, error) { return nil, nil }), errors.Join(errToken, errSeed)
	}
	return nats.UserJWTAndSeed(token, seed), errToken
}
