package target

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Check finds options that cannot work, without touching the network. It takes the paths of the TLS files.
func (a *Access) Check(ca, cert, key string) error {
	switch {
	case cert != "" && key == "":
		return errors.New("tls_cert is set without tls_key")
	case key != "" && cert == "":
		return errors.New("tls_key is set without tls_cert")
	case a.Domain != "" && a.APIPrefix != "":
		return errors.New("set jetstream_domain or api_prefix, not both")
	case a.CredentialsFile != "" && a.NKeyFile != "":
		return errors.New("set credentials or nkey_seed, not both")
	case strings.ContainsAny(a.Domain, ".*> \t\r\n"):
		return errors.New("jetstream_domain must be a single word, such as \"hub\"")
	case strings.ContainsAny(a.APIPrefix, "*> \t\r\n"):
		return errors.New("api_prefix must be a subject without wildcards")
	case strings.ContainsAny(a.InboxPrefix, "*> \t\r\n"):
		return errors.New("inbox_prefix must be a subject without wildcards")
	}
	for _, file := range [][2]string{
		{"credentials", a.CredentialsFile}, {"nkey_seed", a.NKeyFile}, {"tls_ca", ca}, {"tls_cert", cert}, {"tls_key", key},
	} {
		if err := checkReadable(file[1]); err != nil {
			return fmt.Errorf("%s: %w", file[0], err)
		}
	}
	if _, err := a.TLS(); err != nil {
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
	looksLikeSeed := strings.HasPrefix(path, "S") && len(path) >= 56 && !strings.ContainsAny(path, "./")
	if looksLikeSeed || strings.Contains(path, "-----") || strings.Contains(path, "\n") {
		return errors.New("it must be the path of a file, not the file's content")
	}
	return err
}
