package snapshot

import (
	"slices"
	"strings"
)

// SubjectsOverlap reports whether some subject matches both patterns.
func SubjectsOverlap(a, b string) bool {
	for {
		tokenA, restA, moreA := strings.Cut(a, ".")
		tokenB, restB, moreB := strings.Cut(b, ".")
		if tokenA == ">" || tokenB == ">" {
			return true
		}
		if tokenA != tokenB && tokenA != "*" && tokenB != "*" {
			return false
		}
		if !moreA || !moreB {
			return moreA == moreB
		}
		a, b = restA, restB
	}
}

// Covers reports whether every subject that matches inner also matches outer.
func Covers(outer, inner string) bool {
	for {
		tokenO, restO, moreO := strings.Cut(outer, ".")
		tokenI, restI, moreI := strings.Cut(inner, ".")
		if tokenO == ">" {
			return true
		}
		if tokenI == ">" || tokenO != tokenI && tokenO != "*" {
			return false
		}
		if !moreO || !moreI {
			return moreO == moreI
		}
		outer, inner = restO, restI
	}
}

// AnyOverlap reports whether some subject matches a pattern of each list.
func AnyOverlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(one string) bool {
		return slices.ContainsFunc(b, func(other string) bool { return SubjectsOverlap(one, other) })
	})
}

// DomainOf gives the JetStream domain that an API prefix names, if it names one.
func DomainOf(api string) (domain string, named bool) {
	rest, hasPrefix := strings.CutPrefix(api, "$JS.")
	if domain, last, _ := strings.Cut(rest, "."); hasPrefix && last == "API" {
		return domain, true
	}
	return "", false
}

// LocalAPI is the prefix of an account's own JetStream API.
const LocalAPI = "$JS.API"
