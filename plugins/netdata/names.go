package netdata

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// Netdata cuts an id at 199 characters, and then merges the charts.
	slugLength = 40
	// Netdata reads an overlong line as two. It keeps no more of a label than this anyway.
	labelLength = 200
	hashBytes   = 10
)

// id starts the ids of one point's charts. The names are for people; the hash tells points apart.
func (k *kind) id(tags []metrics.Tag) string {
	if len(k.titleTags) == 0 {
		return k.name
	}
	hash := sha256.New()
	for _, tag := range tags {
		// An account's name can be learnt late, or change, while its key stays.
		if tag.Name != "account_name" {
			fmt.Fprintf(hash, "%s=%d:%s", tag.Name, len(tag.Value), tag.Value)
		}
	}
	parts := []string{k.name}
	for _, name := range k.titleTags {
		parts = append(parts, slug(tagValue(tags, name)))
	}
	digest := strings.ToLower(base32.StdEncoding.EncodeToString(hash.Sum(nil)[:hashBytes]))
	return strings.Join(append(parts, digest), "_")
}

func tagValue(tags []metrics.Tag, name string) string {
	if at := slices.IndexFunc(tags, func(tag metrics.Tag) bool { return tag.Name == name }); at >= 0 {
		return tags[at].Value
	}
	return ""
}

// whereOf words a point's place for an alarm's text, which cannot leave out a label that its chart lacks.
func whereOf(tags []metrics.Tag) string {
	cluster, domain := tagValue(tags, "cluster"), tagValue(tags, "domain")
	origin, crosses := snapshot.DomainOf(tagValue(tags, "origin_api"))
	switch {
	case crosses:
		return fmt.Sprintf("between %s and %s", origin, cmp.Or(domain, cluster))
	case cluster != "" && domain != "":
		return fmt.Sprintf("at %s in %s", cluster, domain)
	default:
		return "at " + cmp.Or(cluster, domain, "any site")
	}
}

func slug(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !alphanumeric(r) })
	return cut(strings.Join(words, "-"), slugLength)
}

// labelValue lets through only what is harmless between quotes in the protocol, in JSON and in HTML.
func labelValue(name string) string {
	return cut(strings.Map(func(r rune) rune {
		if alphanumeric(r) || strings.ContainsRune("-.:/@+,() ", r) {
			return r
		}
		return '_'
	}, name), labelLength)
}

func alphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func cut(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
