package op

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/strict"
)

// ResolvePath makes a required path from the configuration file absolute. Paths
// read back from the log come with no dir, and stay as they are.
func ResolvePath(at strict.Place, dir string, path *string) {
	switch {
	case *path == "":
		at.Errorf("a path is required")
	case dir == "":
	case strings.HasPrefix(*path, "~/"):
		at.Errorf("only a shell expands ~; write the full path")
		*path = filepath.Join(dir, *path) // so that a path derived from it is not reported too
	case filepath.IsAbs(*path):
		*path = filepath.Clean(*path)
	default:
		*path = filepath.Join(dir, *path)
	}
}

// A Secret says where to find a value. The value itself never enters the configuration or the log.
type Secret struct {
	Env  string `json:"env,omitzero"`
	File string `json:"file,omitzero"`
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Expected is the message for a secret that was written in any other form.
func (*Secret) Expected() string {
	return "a secret is a reference, never a value; write {env: NAME} or {file: PATH}"
}

// Resolve checks that the reference names one source.
func (s *Secret) Resolve(at strict.Place, dir string) {
	switch {
	case at.Failed():
	case (s.Env == "") == (s.File == ""):
		at.Errorf("%s", s.Expected())
	case s.Env != "" && !variableName.MatchString(s.Env):
		at.At("env").Errorf("write the variable's name, like API_TOKEN, without a $; never its value")
	case s.File != "":
		ResolvePath(at.At("file"), dir, &s.File)
	}
}

// A Duration is a length of time, written like 90s, 15m, 24h or 7d.
type Duration time.Duration

const day = 24 * time.Hour

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	const longest = 3660 * day
	parsed, err := time.ParseDuration(string(text))
	if digits, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		parsed = time.Duration(days) * day
	}
	if err != nil || parsed < 0 || parsed > longest {
		return fmt.Errorf("%.40q is not a length of time up to ten years; write it like 90s, 15m, 24h or 7d", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
