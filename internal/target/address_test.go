package target

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddresses(t *testing.T) {
	for entry, want := range map[string]struct{ names, login string }{
		"http://a:8222/":                    {names: "http://a:8222"},
		" HTTP://a:8222/jsz?streams=true ":  {names: "http://a:8222"},
		"https://a/nats/varz/":              {names: "https://a/nats"},
		"http://a:8222, http://b:8222":      {names: "http://a:8222 http://b:8222"},
		"a:4222":                            {names: "nats://a:4222"},
		"nats://[::1]:4222":                 {names: "nats://[::1]:4222"},
		"nats://a:1,nats://u:p@b:2":         {"nats://a:1,nats://b:2", "u:p"},
		"nats://u:12,3/4#5?6@7@a:1,tls://b": {"nats://a:1,tls://b", "u:12,3/4#5?6@7"},
		"nats://u:a%40b%zz@a":               {"nats://a", "u:a%40b%zz"},
		"nats://u:a%40b@a":                  {"nats://a", "u:a@b"},
	} {
		addresses, err := ParseAddresses(entry)
		require.NoError(t, err, entry)
		var names []string
		for _, address := range addresses {
			names = append(names, address.String())
		}
		require.Equal(t, want.names, strings.Join(names, " "))
		if login := addresses[0].Login; login != nil || want.login != "" {
			password, _ := login.Password()
			require.Equal(t, want.login, login.Username()+":"+password)
		}
	}
}

func FuzzAddressHidesItsPassword(f *testing.F) {
	for _, seed := range []string{"", ",", "/", "@", "#?", "1,2", ":", "%", " ", "@h,", "://", ",a://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, odd string) {
		// With both, a password cannot be told from a list of seeds.
		if strings.Contains(odd, ",") && strings.ContainsAny(odd, "@/") {
			odd = strings.ReplaceAll(odd, ",", "%2C")
		}
		addresses, err := ParseAddresses("nats://user:SECRET" + odd + "SECRET@host:4222")
		require.NoError(t, err)
		require.Len(t, addresses, 1)
		require.Equal(t, "nats://host:4222", addresses[0].String())
	})
}
