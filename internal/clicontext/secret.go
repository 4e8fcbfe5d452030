package clicontext

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"strings"
)

// secret is a value, the path of a file, or a reference such as env://NAME or op://vault/item/field.
type secret string

// scheme is empty for a plain value or path. One letter is a Windows drive.
func (s secret) scheme() string {
	if u, err := url.Parse(string(s)); err == nil && len(u.Scheme) > 1 {
		return u.Scheme
	}
	return ""
}

// rest is what follows "scheme://".
func (s secret) rest() string {
	prefix := s.scheme() + "://"
	if strings.HasPrefix(strings.ToLower(string(s)), prefix) {
		return string(s[len(prefix):])
	}
	return string(s)
}

func (s secret) isPath() bool { return s.scheme() == "" || s.scheme() == "file" }

func (s secret) path() string { return expandPath(s.rest()) }

func expandPath(path string) string {
	path = os.ExpandEnv(path)
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		if account, err := user.Current(); err == nil {
			return account.HomeDir + rest
		}
	}
	return path
}

var errNoReference = errors.New("a reference must start with file://, env://, data:, op:// or nsc://")

// text is for a setting such as a password, where anything but a reference is the value itself.
func (s secret) text() (string, error) {
	data, err := s.read()
	if errors.Is(err, errNoReference) {
		return string(s), nil
	}
	return strings.TrimRight(string(data), "\r\n"), err
}

// read gives what a reference refers to.
func (s secret) read() ([]byte, error) {
	switch s.scheme() {
	case "file":
		return os.ReadFile(s.path())
	case "env":
		if value := os.Getenv(s.rest()); value != "" {
			return []byte(value), nil
		}
		return nil, fmt.Errorf("the variable %q is not set, or is empty", s.rest())
	case "data":
		header, encoded, found := strings.Cut(string(s), ",")
		if !found || !strings.Contains(header, "base64") {
			return nil, errors.New(`a data: reference must have the form "data:;base64,..."`)
		}
		return base64.StdEncoding.DecodeString(encoded)
	case "op":
		return run("op", "read", "op://"+s.rest())
	case "nsc":
		profile, err := nscProfile(s.rest())
		if err != nil {
			return nil, err
		}
		return os.ReadFile(profile.Creds)
	default:
		return nil, errNoReference
	}
}

type profile struct {
	Creds    string `json:"user_creds"`
	Operator struct {
		Service []string `json:"service"`
	} `json:"operator"`
}

func nscProfile(name string) (found profile, err error) {
	out, err := run("nsc", "generate", "profile", "nsc://"+secret(name).rest())
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(out, &found); err != nil {
		return found, fmt.Errorf("cannot read what nsc printed: %w", err)
	}
	return found, nil
}

func run(program string, args ...string) ([]byte, error) {
	out, err := exec.Command(program, args...).Output() //nolint:gosec // The user's own context names the arguments.
	if err == nil {
		return out, nil
	}
	// nsc says there what is wrong with its store. A vault's output might hold a secret.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && program == "nsc" {
		return nil, fmt.Errorf("nsc failed: %w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return nil, fmt.Errorf("%s failed: %w", program, err)
}
