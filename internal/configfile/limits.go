package configfile

import (
	"bytes"
	"fmt"
	"regexp"
)

// The TOML parser's cost grows with the square of a key's length, and it recurses without a bound.
const (
	largestFile = 1 << 20
	deepest     = 16
	longestKey  = 256
)

var stringOrComment = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*`)

// checkShape refuses what no real config comes near.
func checkShape(data []byte) error {
	if len(data) > largestFile {
		return fmt.Errorf("it is larger than %d MiB", largestFile>>20)
	}
	data = stringOrComment.ReplaceAllFunc(data, func(text []byte) []byte {
		filler := bytes.Repeat([]byte("x"), len(text))
		if text[0] == '#' {
			return nil
		}
		return append(filler, bytes.Repeat([]byte("\n"), bytes.Count(text, []byte("\n")))...)
	})
	line, depth, dots, length, inValue := 1, 0, 0, 0, false
	for _, c := range data {
		// A key ends at its `=`, or at the `]` of a table's header.
		if (c == '=' || c == ']' && !inValue) && length > longestKey {
			return fmt.Errorf("line %d: a key is longer than %d bytes", line, longestKey)
		}
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '\n':
			line, dots, length, inValue = line+1, 0, 0, inValue && depth > 0
		case '=', ',':
			dots, length, inValue = 0, 0, true
		case '.':
			dots++
		case ' ', '\t':
		default:
			length++
		}
		if max(depth, dots) > deepest {
			return fmt.Errorf("line %d: it is nested more than %d deep", line, deepest)
		}
	}
	return nil
}
