package demo

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"

	"github.com/countersign-gate/countersign/internal/durable"
)

// builtByGoRun matches where `go run` puts a program: in a temporary folder, or in the build cache.
var builtByGoRun = regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/[^/]+$`)

// program returns what to type in a shell to run this program again.
func program() string {
	const name = "countersign"
	self, err := os.Executable()
	if err != nil {
		return name
	}
	if info, ok := debug.ReadBuildInfo(); ok && builtByGoRun.MatchString(filepath.ToSlash(self)) {
		if info.Main.Sum != "" { // it was downloaded, so there is no checkout to run it in
			return "go run " + info.Path + "@" + info.Main.Version
		}
		return "go run " + info.Path
	}
	if onPath, err := exec.LookPath(name); err == nil && durable.SameFile(onPath, self) {
		return name
	}
	return strconv.Quote(self)
}
