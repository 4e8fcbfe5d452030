package natslag

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/influxdata/telegraf/config"
	"github.com/influxdata/telegraf/plugins/common/tls"

	"github.com/natslag/natslag/internal/read"
)

// Site is some servers, and how to log in to them. A site inherits nothing from its block.
type Site struct {
	Servers Strings `toml:"servers"`

	Username    config.Secret `toml:"username"`
	Password    config.Secret `toml:"password"`
	Token       config.Secret `toml:"token"`
	NKeySeed    string        `toml:"nkey_seed"`
	Credentials string        `toml:"credentials"`
	Context     string        `toml:"context"`

	JetStreamDomain string `toml:"jetstream_domain"`
	APIPrefix       string `toml:"api_prefix"`
	InboxPrefix     string `toml:"inbox_prefix"`
	Account         string `toml:"account"`

	HTTPUsername    config.Secret `toml:"http_username"`
	HTTPPassword    config.Secret `toml:"http_password"`
	HTTPBearerToken config.Secret `toml:"http_bearer_token"`

	tls.ClientConfig
}

// Strings is a list that may be written as a single string.
type Strings []string

// UnmarshalTOML serves Telegraf's own config loader.
func (s *Strings) UnmarshalTOML(decode func(any) error) error {
	var one string
	if decode(&one) == nil {
		*s = Strings{one}
		return nil
	}
	return decode((*[]string)(s))
}

func (c *Collector) targets() ([]read.Target, error) {
	var fallback string
	if len(c.Sites) == 0 {
		fallback = DefaultServer
	}
	targets, err := c.Site.targets(fallback)
	if err != nil {
		return nil, err
	}
	for i, site := range c.Sites {
		more, err := site.targets("")
		if err == nil && len(more) == 0 {
			err = errors.New("servers: a site needs servers or a context")
		}
		if err != nil {
			return nil, fmt.Errorf("site %d: %w", i+1, err)
		}
		targets = append(targets, more...)
	}
	return targets, nil
}

func (s *Site) targets(fallback string) ([]read.Target, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	access := read.Access{
		Username: secret("username", &s.Username), Password: secret("password", &s.Password), Token: secret("token", &s.Token),
		NKeyFile: s.NKeySeed, CredentialsFile: s.Credentials, Context: s.Context,
		Domain: s.JetStreamDomain, APIPrefix: s.APIPrefix, InboxPrefix: strings.TrimSuffix(s.InboxPrefix, "."), Account: s.Account,
		HTTPUsername: secret("http_username", &s.HTTPUsername), HTTPPassword: secret("http_password", &s.HTTPPassword),
		HTTPBearerToken: secret("http_bearer_token", &s.HTTPBearerToken),
		TLS:             s.TLSConfig,
	}
	if s.Context != "" {
		var err error
		if fallback, err = access.ApplyContext(); err != nil {
			return nil, err
		}
	}
	entries := s.Servers
	if len(entries) == 0 && fallback != "" {
		entries = Strings{fallback}
	}

	var targets []read.Target
	for i, entry := range entries {
		if slices.Contains(entries[:i], entry) {
			continue
		}
		addresses, err := read.ParseAddresses(entry)
		if err != nil {
			return nil, fmt.Errorf("servers: entry %d: %w", i+1, err)
		}
		for _, address := range addresses {
			targets = append(targets, read.Target{Address: address, Access: access})
		}
	}
	return targets, nil
}

// secret reads the value at each use, since a secret store can change it.
func secret(key string, value *config.Secret) read.Secret {
	return func() (string, error) {
		buffer, err := value.Get()
		if err != nil {
			// Telegraf's error quotes part of the secret.
			return "", fmt.Errorf("%s: cannot resolve its @{store:key} reference", key)
		}
		defer buffer.Destroy()
		return buffer.String(), nil
	}
}

func (s *Site) check() error {
	switch {
	case s.TLSCert != "" && s.TLSKey == "":
		return errors.New("tls_cert is set without tls_key")
	case s.TLSKey != "" && s.TLSCert == "":
		return errors.New("tls_key is set without tls_cert")
	case s.JetStreamDomain != "" && s.APIPrefix != "":
		return errors.New("set jetstream_domain or api_prefix, not both")
	case s.Credentials != "" && s.NKeySeed != "":
		return errors.New("set credentials or nkey_seed, not both")
	case !s.HTTPBearerToken.Empty() && !s.HTTPUsername.Empty():
		return errors.New("set http_bearer_token or http_username, not both")
	case strings.ContainsAny(s.JetStreamDomain, ".*> \t\r\n"):
		return errors.New("jetstream_domain must be a single word, such as \"hub\"")
	case strings.ContainsAny(s.APIPrefix, "*> \t\r\n"):
		return errors.New("api_prefix must be a subject without wildcards")
	case strings.ContainsAny(s.InboxPrefix, "*> \t\r\n"):
		return errors.New("inbox_prefix must be a subject without wildcards")
	}
	for _, file := range [][2]string{
		{"credentials", s.Credentials}, {"nkey_seed", s.NKeySeed}, {"tls_ca", s.TLSCA}, {"tls_cert", s.TLSCert}, {"tls_key", s.TLSKey},
	} {
		if err := checkReadable(file[1]); err != nil {
			return fmt.Errorf("%s: %w", file[0], err)
		}
	}
	if _, err := s.TLSConfig(); err != nil {
		return fmt.Errorf("tls_*: %w", err)
	}
	return nil
}

func checkReadable(path string) error {
	if path == "" {
		return nil
	}
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err == nil {
		return file.Close()
	}
	// People paste a key where its path belongs, and it must not be echoed.
	if strings.Contains(path, "-----") || strings.Contains(path, "\n") || strings.HasPrefix(path, "S") && len(path) >= 56 && !strings.ContainsAny(path, "./") {
		return errors.New("it must be the path of a file, not the file's content")
	}
	return err
}
