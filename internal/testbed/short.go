package testbed

import "testing"

// SkipIfShort skips a test under `go test -short`. All that starts a server or a program calls it.
func SkipIfShort(t T) {
	t.Helper()
	// The demo's T is no test.
	test, isTest := t.(testing.TB)
	if isTest && testing.Short() {
		test.Skip("it starts a server or a program")
	}
}
