package testbed

import (
	"os"
	"strings"
)

// KeepGenerated holds the part of a page between <!-- name --> and <!-- end --> to what the code gives. With update, it writes that.
func KeepGenerated(t T, path, name, want string, update bool) {
	t.Helper()
	page, err := os.ReadFile(path)
	Must(t, err)
	start, end := "<!-- "+name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(string(page), start)
	have, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("%s has no part called %q", path, name)
	case update:
		Must(t, os.WriteFile(path, []byte(before+start+want+end+after), 0o600))
	case have != want:
		t.Fatalf("%s is out of date; run this test with -update. Its part %q should be:\n%s", path, name, want)
	}
}
