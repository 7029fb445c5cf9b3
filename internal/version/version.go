// Package version says which release a program is.
package version

import "runtime/debug"

// release is set by the linker, in scripts/release.sh and the Dockerfile.
var release string

// String returns the release, or else the version of the module that the program was built from.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
