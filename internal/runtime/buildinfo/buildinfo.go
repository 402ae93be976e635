// Package buildinfo reports the version of the running binary.
package buildinfo

import "runtime/debug"

// release is set by the linker, for the archives of `make dist`.
var release string

// Get returns the release version if it is set, or else the Go module's version. It returns "devel" if neither is.
func Get() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
