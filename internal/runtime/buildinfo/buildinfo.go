// Package buildinfo says which build this is.
package buildinfo

import "runtime/debug"

// release is set by the linker, for the archives of `make dist`.
var release string

// Get returns the release or the module's version, or "devel" for a build from a checkout that has none.
func Get() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
