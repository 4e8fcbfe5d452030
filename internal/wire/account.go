package wire

import (
	"cmp"
	"errors"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// Accountz describes one account.
type Accountz struct {
	Account *struct {
		Imports []struct {
			Type    string `json:"type"`
			Account string `json:"account"`
			Subject string `json:"subject"`
			Local   string `json:"local_subject"`
			To      string `json:"to"`
			Invalid bool   `json:"invalid"`
		} `json:"imports"`
	} `json:"account_detail"`
}

// Imports leaves out those that the server found invalid.
func (w *Accountz) Imports() ([]snapshot.Import, error) {
	if w.Account == nil {
		return nil, errors.New("accountz: the reply has no account")
	}
	imports := []snapshot.Import{}
	for _, one := range w.Account.Imports {
		if one.Invalid {
			continue
		}
		converted := snapshot.Import{
			Service: one.Type == "service", Account: one.Account,
			Local: cmp.Or(one.Local, one.Subject), Remote: one.Subject,
		}
		if converted.Service && one.Local == "" && one.To != "" {
			// The older form has the local subject in `subject`.
			converted.Remote = one.To
		}
		imports = append(imports, converted)
	}
	return imports, nil
}

// UserInfo says who a client is, and which server says so.
type UserInfo struct {
	Server struct {
		ID string `json:"id"`
	} `json:"server"`
	Data struct {
		Account     string `json:"account"`
		AccountName string `json:"account_name"`
		Permissions struct {
			Publish Permissions `json:"publish"`
		} `json:"permissions"`
	} `json:"data"`
}

// Permissions is empty where the server does not tell them.
type Permissions struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
}

// Allows is asked before a request that is not needed, to keep a violation out of the server's log.
func (p *Permissions) Allows(subject string) bool {
	matches := func(pattern string) bool { return snapshot.SubjectsOverlap(pattern, subject) }
	allowed := len(p.Allow) == 0 || slices.ContainsFunc(p.Allow, matches)
	return allowed && !slices.ContainsFunc(p.Deny, matches)
}

// LeafReply is a server's answer to an ordinary user's USER.INFO or ACCOUNT.PING.STATZ.
type LeafReply struct {
	Server struct {
		ID     string `json:"id"`
		Domain string `json:"domain"`
	} `json:"server"`
	Data struct {
		Accounts []struct {
			Leafs uint32 `json:"leafnodes"`
		} `json:"account_statz"`
	} `json:"data"`
}

// Leafs counts the server's leaf connections in the user's account. Only STATZ tells them.
func (r *LeafReply) Leafs() (count int) {
	for _, account := range r.Data.Accounts {
		count += int(account.Leafs)
	}
	return count
}
