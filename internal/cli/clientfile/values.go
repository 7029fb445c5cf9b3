package clientfile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/sanitize"
)

var variable = regexp.MustCompile(`\$\{(env:|input:)?([\w./-]+)(:-[^}]*)?\}`)

// A Value is text from the file, with its variables filled in.
type Value struct {
	Text string
	// Variables are those of the environment that it draws on.
	Variables []string
	// Missing names the variables and inputs that have no value here.
	Missing []string
	// Private is set if one of its variables IsPrivate.
	Private bool
}

// IsEmpty reports whether the value is meant to be empty.
func (v Value) IsEmpty() bool { return v.Text == "" && v.Missing == nil }

// Expand fills in variables as the clients do. Those in own are left for the server itself.
func (f *File) Expand(text string, own map[string]Text) (v Value) {
	home, _ := os.UserHomeDir() // without one it is missing
	known := map[string]string{
		"workspaceFolder": f.Project, "workspaceRoot": f.Project, "CLAUDE_PROJECT_DIR": f.Project, "workspaceFolderBasename": filepath.Base(f.Project),
		"userHome": home, "pathSeparator": string(filepath.Separator), "/": string(filepath.Separator),
	}
	v.Text = variable.ReplaceAllStringFunc(text, func(whole string) string {
		parts := variable.FindStringSubmatch(whole)
		source, name, fallback := parts[1], parts[2], parts[3]
		if _, left := own[name]; left && source == "" && os.Getenv(name) == "" {
			return whole
		}
		value := known[name]
		if value != "" {
			return value
		}
		if source != "input:" {
			value, v.Variables = os.Getenv(name), append(v.Variables, name)
		}
		value = cmp.Or(value, f.Supplied[name])
		v.Private = v.Private || IsPrivate(name, value)
		if value == "" && fallback == "" {
			v.Missing = append(v.Missing, name)
		} else if value == "" {
			return fallback[2:]
		}
		return value
	})
	return v
}

// IsPrivate reports whether a variable holds anything other than a path, an address or a small setting.
func IsPrivate(name, value string) bool {
	harmless := setting.MatchString(value) || isPath(value) || strings.HasPrefix(value, "https://") || strings.HasPrefix(value, "http://")
	return !harmless || IsSecret(name, value)
}

// IsVariable reports whether text is one variable of the environment and nothing more.
func IsVariable(text string) bool { return wholeVariable.MatchString(text) }

var wholeVariable = regexp.MustCompile(`^\$\{(env:)?[A-Za-z_]\w*\}$`)

// EnvPath returns where the server's envFile is, or "".
func (f *File) EnvPath(s *Server) string {
	if s.EnvFile == "" {
		return ""
	}
	return f.InProject(f.Expand(s.EnvFile, nil).Text)
}

// InProject makes a path absolute.
func (f *File) InProject(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Project, path)
}

var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*?)(?:[ \t]+#.*|[ \t\r]*)$)`)

// ReadEnv reads a file of NAME=VALUE lines.
func ReadEnv(path string) (map[string]Text, error) {
	_, text, err := ReadText(path)
	env := map[string]Text{}
	for _, parts := range assignment.FindAllStringSubmatch(string(text), -1) {
		env[parts[1]] = Text(strings.ReplaceAll(parts[2], `\n`, "\n") + parts[3] + parts[4])
	}
	return env, err
}

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|cookie|apikey|webhook|authorization|connection_?string|(^|[_-])(key|pat|pass|pwd|auth|dsn)([_-]|$)`)
	setting    = regexp.MustCompile(`^(?i:true|false|none|\d{0,5})$`)
	place      = regexp.MustCompile(`^(?:[A-Za-z]:[\\/]|~?/[\w.@ -]+/|\.{1,2}/)`)
	// assigned is a name in a flag, a header, a query or a connection string, and not an image with its tag.
	assigned = regexp.MustCompile(`([\w/-]+)"?[=:]\s*"?`)
	ownValue = regexp.MustCompile(`^[^&;"]*`)
	base64   = regexp.MustCompile(`^[A-Za-z0-9+/]{24,}=*$`)
	pinned   = regexp.MustCompile(`(?:sha256:|[#@])[[:xdigit:]]{40,64}\b`)
	longWord = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
	digitRun = regexp.MustCompile(`\d+`)
	uuidPath = regexp.MustCompile(`://.*[/=][[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	userInfo = regexp.MustCompile(`https?://[^/\s]+@`)
)

func isNamedSecret(name, value string) bool {
	return secretName.MatchString(name) && !setting.MatchString(value) && !isPath(value) && !variable.MatchString(value)
}

// isPath is not true of base64 that happens to begin with a slash.
func isPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && filepath.IsAbs(value) || place.MatchString(value) && (!base64.MatchString(value) || strings.ToLower(value) == value)
}

// IsSecret reports whether a value may be a secret, by its name, which may be empty, or by its look.
func IsSecret(name, value string) bool {
	return value != "" && (mcp.LooksSecret("", value) || isNamedSecret(name, value) || sanitize.HasCredential(value) || looksRandom(value) ||
		uuidPath.MatchString(value) || userInfo.MatchString(value) ||
		slices.ContainsFunc(assigned.FindAllStringSubmatchIndex(value, -1), func(at []int) bool {
			name := value[at[2]:at[3]]
			return !strings.Contains(name, "/") && isNamedSecret(name, ownValue.FindString(value[at[1]:]))
		}))
}

func looksRandom(value string) bool {
	return !isPath(value) && slices.ContainsFunc(longWord.FindAllString(pinned.ReplaceAllString(value, ""), -1), func(word string) bool {
		return len(digitRun.FindAllString(word, 3)) == 3
	})
}

// IsSecretArgument is IsSecret for an argument, which the flag before it may name.
func IsSecretArgument(before, argument string) bool {
	flagged := strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && !strings.HasPrefix(argument, "-")
	if IsSecret("", argument) || flagged && isNamedSecret(before, argument) {
		return true
	}
	words := strings.Fields(argument) // as in sh -c "server --token …"
	for i := 1; i < len(words); i++ {
		if IsSecretArgument(words[i-1], words[i]) {
			return true
		}
	}
	return false
}

// written returns text less its variables, and with the defaults that it gives them.
func written(text Text) string {
	less := variable.ReplaceAllStringFunc(string(text), func(whole string) string {
		if fallback := variable.FindStringSubmatch(whole)[3]; len(fallback) > 2 {
			return fallback[2:]
		}
		return "\x00"
	})
	if strings.Contains(less, "\x00") && !looksRandom(less) {
		return "" // what stands around a variable is seldom the secret
	}
	return less
}

// needs returns all that a server takes from variables.
func (f *File) needs(s *Server) (all Value) {
	add := func(own map[string]Text, texts ...Text) {
		for _, text := range texts {
			v := f.Expand(string(text), own)
			all.Missing, all.Variables = append(all.Missing, v.Missing...), append(all.Variables, v.Variables...)
		}
	}
	add(nil, slices.AppendSeq(slices.Collect(maps.Values(s.Env)), maps.Values(s.Headers))...)
	add(s.Env, append([]Text{Text(s.Command), Text(s.URL), Text(s.Dir), Text(s.EnvFile)}, s.Args...)...)
	slices.Sort(all.Missing)
	slices.Sort(all.Variables)
	return Value{Missing: slices.Compact(all.Missing), Variables: slices.Compact(all.Variables)}
}

// Missing names the variables and inputs that a server needs, and that have no value here.
func (f *File) Missing(s *Server) []string { return f.needs(s).Missing }

// SecretVariables names the variables from which a server gets a secret here.
func (f *File) SecretVariables(s *Server) []string {
	return slices.DeleteFunc(f.needs(s).Variables, func(name string) bool { return !IsSecret(name, os.Getenv(name)) })
}

// Launch says how the server is reached, with … for what may be a secret.
func (s *Server) Launch() string {
	verb, parts := "run", append([]Text{Text(s.Command)}, s.Args...)
	if s.Command == "" {
		verb, parts = "call", []Text{Text(s.URL)}
	}
	words, before := []string{verb}, ""
	for _, part := range parts {
		shown := string(part)
		if IsSecretArgument(before, written(part)) {
			shown = "…"
		}
		words, before = append(words, shown), string(part)
	}
	return strings.Join(words, " ")
}

// Secrets names the places in the entry where a secret is written out.
func (s *Server) Secrets() (places []string) {
	for _, values := range []map[string]Text{s.Env, s.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if IsSecret(name, written(values[name])) {
				places = append(places, name)
			}
		}
	}
	if IsSecretArgument("", written(Text(s.Command))) {
		places = append(places, "its command")
	}
	before := ""
	for i, argument := range s.Args {
		if IsSecretArgument(before, written(argument)) {
			places = append(places, fmt.Sprint("argument ", i+1))
		}
		before = string(argument)
	}
	if IsSecret("", written(Text(s.URL))) {
		places = append(places, "its URL")
	}
	return places
}
