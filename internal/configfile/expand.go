package configfile

import (
	"fmt"
	"regexp"
	"strings"
)

var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// expand replaces ${VAR} and ${VAR:-default} in one value, and leaves every other $ as it is.
// It runs after parsing, so a comment needs no variable and a variable needs no escaping.
func expand(text string, lookup func(string) (string, bool)) (string, error) {
	var err error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		name, fallback, hasFallback := strings.Cut(match[2:len(match)-1], ":-")
		value, set := lookup(name)
		if value == "" && hasFallback {
			return fallback
		}
		if !set && err == nil {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	return expanded, err
}
