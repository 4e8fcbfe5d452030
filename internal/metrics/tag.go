package metrics

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// TagValue percent-encodes the few bytes that line protocol cannot carry, or that a terminal would
// obey: control characters, backslashes and invalid UTF-8. Two names never become one.
func TagValue(name string) string {
	if plainASCII(name) {
		return name
	}
	var out strings.Builder
	for len(name) > 0 {
		r, size := utf8.DecodeRuneInString(name)
		if unsafeRune(r) || looksEncoded(name) {
			for _, b := range []byte(name[:size]) {
				fmt.Fprintf(&out, "%%%02X", b)
			}
		} else {
			out.WriteString(name[:size])
		}
		name = name[size:]
	}
	return out.String()
}

func plainASCII(name string) bool {
	for i := range len(name) {
		if c := name[i]; c < ' ' || c > '~' || c == '\\' || c == '%' {
			return false
		}
	}
	return true
}

func unsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == '\\' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// looksEncoded reports whether text starts with something that TagValue could have written.
func looksEncoded(text string) bool {
	if len(text) < 3 || text[0] != '%' || text[1:3] != strings.ToUpper(text[1:3]) {
		return false
	}
	b, err := strconv.ParseUint(text[1:3], 16, 8)
	if err != nil {
		return false
	}
	return b == '%' || b >= utf8.RuneSelf || unsafeRune(rune(b))
}
