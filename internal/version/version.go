// Package version says which build this is.
package version

import "runtime/debug"

// Get returns the module's version, or "devel" for a build from a checkout that has none.
func Get() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
