package target

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Address is one target's location. Its String holds no secret.
type Address struct {
	// Monitoring is true for a monitoring port, which has one URL. A client may have several seeds.
	Monitoring bool
	// EveryAddress is true for one that is read at each address of its name.
	EveryAddress bool
	URLs         []*url.URL
	// Login is what the URL had before its host, if anything.
	Login *url.Userinfo
}

func (a Address) String() string {
	names := make([]string, len(a.URLs))
	for i, u := range a.URLs {
		names[i] = u.String()
	}
	if a.EveryAddress {
		return dnsPrefix + names[0]
	}
	return strings.Join(names, ",")
}

const dnsPrefix = "dns+"

var monitoringPages = []string{
	"accountz", "accstatz", "connz", "gatewayz", "healthz", "jsz", "leafz", "raftz", "routez", "subsz", "varz",
}

// ParseAddresses reads one entry of `servers`. Client URLs are the seeds of one target, and each
// monitoring URL is a target of its own. Errors never quote the entry: it may hold a password.
func ParseAddresses(entry string) ([]Address, error) {
	var addresses []Address
	var client Address
	for _, text := range splitSeeds(entry) {
		u, login, err := parseURL(text)
		if err != nil {
			return nil, err
		}
		var everyAddress bool
		u.Scheme, everyAddress = strings.CutPrefix(u.Scheme, dnsPrefix)
		if u.Scheme == "http" || u.Scheme == "https" {
			addresses = append(addresses, Address{Monitoring: true, EveryAddress: everyAddress, URLs: []*url.URL{u}, Login: login})
			continue
		}
		client.URLs = append(client.URLs, u)
		if client.Login == nil {
			client.Login = login
		}
	}
	switch {
	case len(client.URLs) == 0 && len(addresses) == 0:
		return nil, errors.New("the URL is empty")
	case len(client.URLs) == 0:
		return addresses, nil
	case len(addresses) > 0:
		return nil, errors.New("it mixes monitoring and client URLs; give each its own entry")
	default:
		return []Address{client}, nil
	}
}

// splitSeeds splits at commas, except those inside a password.
func splitSeeds(entry string) []string {
	var seeds []string
	parts := strings.Split(entry, ",")
	for i := 0; i < len(parts); i++ {
		seed := parts[i]
		if strings.Contains(seed, "://") && !strings.Contains(seed, "@") {
			for end := i + 1; end < len(parts) && !strings.Contains(parts[end], "://"); end++ {
				if strings.Contains(parts[end], "@") {
					seed, i = strings.Join(parts[i:end+1], ","), end
					break
				}
			}
		}
		if seed = strings.TrimSpace(seed); seed != "" {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// splitUserInfo cuts at the last @, so that a password with an unescaped / or # stays whole.
func splitUserInfo(text string) (login, rest string) {
	if at := strings.LastIndex(text, "@"); at >= 0 {
		return text[:at], text[at+1:]
	}
	return "", text
}

func parseURL(text string) (*url.URL, *url.Userinfo, error) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest = "nats", text
	}
	scheme = strings.ToLower(scheme)
	schemes := []string{"http", "https", "dns+http", "dns+https", "nats", "tls", "ws", "wss"}
	if !slices.Contains(schemes, scheme) {
		return nil, nil, fmt.Errorf("the scheme must be one of %s", strings.Join(schemes, ", "))
	}
	login, rest := splitUserInfo(rest)
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil || parsed.Hostname() == "" {
		return nil, nil, errors.New("it has no valid host and port")
	}

	path := strings.TrimRight(parsed.Path, "/")
	if last := strings.LastIndex(path, "/"); last >= 0 && slices.Contains(monitoringPages, path[last+1:]) {
		path = path[:last]
	}
	return &url.URL{Scheme: scheme, Host: parsed.Host, Path: path}, parseLogin(login), nil
}

func parseLogin(login string) *url.Userinfo {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	switch user, password, found := strings.Cut(login, ":"); {
	case found:
		return url.UserPassword(unescape(user), unescape(password))
	case user != "":
		return url.User(unescape(user))
	default:
		return nil
	}
}
