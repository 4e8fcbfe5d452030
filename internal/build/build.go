// Package build tells which natslag is running.
package build

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/natslag/natslag"

// Stamped is the version that a release build gave its main package, which sets it before anything else runs.
var Stamped string

// Version is natslag's own, also where it is compiled into Telegraf.
func Version() string {
	if Stamped != "" {
		return Stamped
	}
	return moduleVersion()
}

var moduleVersion = sync.OnceValue(func() string {
	if info, found := debug.ReadBuildInfo(); found {
		for _, one := range append(info.Deps, &info.Main) {
			if one.Path == module && one.Version != "" && one.Version != "(devel)" {
				return one.Version
			}
		}
	}
	return "devel"
})
