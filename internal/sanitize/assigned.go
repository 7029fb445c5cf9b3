package sanitize

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/wallet"
)

// secretName is how the name of a secret ends.
const secretName = `(?i)(password|passwd|[_.-]pass|[_.-]pwd|passphrase|secret|token|bearer|connection[_-]?string|` +
	`(?:api|access|account|shared|functions?|master|private|primary|secondary|subscription|signing|secret|storage|encryption|openai)[_-]?key)`

const (
	quote = `(?:\\?["'])?`
	is    = quote + `[ \t]*(?::=|=>|[:=])[ \t]*`
)

// assignments each end where a secret's value begins.
var assignments = []*regexp.Regexp{
	regexp.MustCompile(secretName + is),
	// Lists of names and values, and ARM's parameters.
	regexp.MustCompile(secretName + quote + `\s*[,:]?\s*\{?\s*` + quote + `value` + is),
	// Declarations of variables.
	regexp.MustCompile(secretName + `"\s*:?\s*\{[^{}]*?\bdefault(?:Value)?` + is),
}

var (
	quotedValue = regexp.MustCompile(`^(?:"((?:[^"\\\r\n]|\\.)*)"|'((?:[^'\r\n]|'')*)'|\\"([^"\\\r\n]*)\\")`)
	yamlAnchor  = regexp.MustCompile(`^(?:&[\w-]+|!!str) +`)
	blockHeader = regexp.MustCompile(`^[|>][+-]?[ \t]*\r?\n([ \t]+)`)
	restOfLine  = regexp.MustCompile(`^(\S[^\r\n]*?)(?:[ \t]+#[^\r\n]*|[ \t]*)(?:[\r\n]|$)`)
	word        = regexp.MustCompile(`^[^\s,;&"'\\\x60<>}\])]+`)
	// ownLine is what stands before a name that has a line of settings to itself.
	ownLine   = regexp.MustCompile(`^\x{feff}?[ \t]*(?:#[ \t]*)?(?:- +|export +)?["']?[\w.-]*$`)
	endOfItem = regexp.MustCompile(`^[ \t]*(?:[,}#\r\n]|$)`)
	digits    = regexp.MustCompile(`^\d+$`)
	// expression is unquoted code: var.password, os.Getenv(…), random_password.db.result.
	expression = regexp.MustCompile(`^(?:[A-Za-z_][\w.-]*[(\[]|(?:var|local|data|module|each|self|os|env|process|secrets)\.|[a-z]+_\w+\.[\w-]+\.\w)`)
	structure  = regexp.MustCompile(`^(?:[{\[(=:#|>]|[*&!]!?[A-Za-z_-]+(?:\s|$))`)
)

// In code, an unquoted value is an expression. In a file of settings it is text, up to the end of the line.
var (
	codeFiles     = strings.Fields(".tf .tfvars .hcl .bicep .bicepparam .kql .ps1 .psm1 .go .py .rb .rs .cs .java .kt .js .cjs .mjs .jsx .ts .cts .mts .tsx .map")
	settingsFiles = strings.Fields(".yaml .yml .env .ini .properties .cfg .conf")
)

func findAssigned(name, text string) (matches []match) {
	extension := strings.ToLower(path.Ext(name))
	inCode := slices.Contains(codeFiles, extension)
	inSettings := slices.Contains(settingsFiles, extension) || strings.HasPrefix(path.Base(name), ".env")
	for _, pattern := range assignments {
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			a := assignment{text: text, name: at[0], value: at[1], inCode: inCode, inSettings: inSettings}
			if m, ok := a.secret(); ok && !isStandIn(text[m.start:m.end]) {
				m.kind, m.before = Secret, strings.TrimLeft(text[at[2]:at[3]], "_.-")+": "
				matches = append(matches, m)
			}
		}
	}
	return matches
}

// An assignment gives a value to a secret's name.
type assignment struct {
	text               string
	name, value        int // where each begins
	inCode, inSettings bool
}

func (a assignment) span(from, to int) match { return match{start: a.value + from, end: a.value + to} }

func (a assignment) secret() (match, bool) {
	a.value += len(yamlAnchor.FindString(a.text[a.value:]))
	rest := a.text[a.value:]
	if at := quotedValue.FindStringSubmatchIndex(rest); at != nil {
		group := 2 + slices.IndexFunc(at[2:], func(i int) bool { return i >= 0 })
		return a.span(at[group], at[group+1]), !a.closesQuote()
	}
	if header := blockHeader.FindStringSubmatch(rest); header != nil {
		return a.block(len(header[0]), header[1])
	}
	sign := a.text[a.name:a.value]
	hasLine := a.inSettings && ownLine.MatchString(lineBefore(a.text, a.name)) && !strings.Contains(sign, "{")
	switch {
	case strings.HasPrefix(rest, "$") && isStandIn(word.FindString(rest)):
	case hasLine && (strings.HasSuffix(sign, "=") || !structure.MatchString(rest)): // after NAME= any character is text
		if at := restOfLine.FindStringSubmatchIndex(rest); at != nil {
			return a.span(0, at[3]), true
		}
	case !structure.MatchString(rest) && !expression.MatchString(rest):
		return a.unquoted()
	}
	return match{}, false
}

// closesQuote tells the end of the string in "Password: " from the start of a value.
func (a assignment) closesQuote() bool {
	mark := a.text[a.value : a.value+1]
	return mark != `\` && strings.Count(lineBefore(a.text, a.value), mark)%2 == 1 && strings.ContainsAny(a.text[a.value+1:a.value+2], " ,+)")
}

// block takes the lines of a YAML block scalar.
func (a assignment) block(start int, indent string) (match, bool) {
	end, next := start, start-len(indent)
	for line := range strings.Lines(a.text[a.value+next:]) {
		if !strings.HasPrefix(line, indent) {
			break
		}
		end, next = max(start, next+len(strings.TrimRight(line, " \t\r\n"))), next+len(line)
	}
	own := lineBefore(a.text, a.value)
	return a.span(start, end), len(indent) > len(own)-len(strings.TrimLeft(own, " \t-"))
}

func (a assignment) unquoted() (match, bool) {
	rest, sign := a.text[a.value:], a.text[a.name:a.value]
	value := word.FindString(rest)
	m := a.span(0, len(value))
	m.number = digits.MatchString(value) && strings.Contains(sign, `":`) && !strings.Contains(sign, `\`)
	asInShell := strings.HasSuffix(sign, "=") && !strings.ContainsAny(sign, " \t")
	if a.inCode {
		return m, asInShell && sign == strings.ToUpper(sign) && looksRandom(value)
	}
	// Otherwise it may be prose: "the token: whoever holds it…".
	endsItem := endOfItem.MatchString(rest[len(value):]) && !strings.HasSuffix(value, ".")
	return m, asInShell || looksRandom(value) || endsItem && (m.number || a.inSettings || ownLine.MatchString(lineBefore(a.text, a.name)))
}

var (
	// reference is a variable or an interpolation, as shells, templates, pipelines, ARM and Logic Apps write them, or a place.
	reference = regexp.MustCompile(`\$\{|\$\(|\{\{|[@#]\{|^\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)$|^%\w+%$|^%[sqv]$|^\{\w*\}$|` +
		`^[@\[][\w.]+\(|^(?i:secretref|env|file):|^https?://|^(?:~|\.{0,2})/[a-z0-9_./-]+$`)
	placeholderValue = regexp.MustCompile(`^<.*>$|^__\w+__$|^[A-Z]+(?:_[A-Z]+)+$|…|\.\.\.$|^(?i:redacted(?:[-_]\d+.*)?|` + placeholderGUID + `\d{6}|` +
		`(?:your|replace|insert|example|dummy)[a-z _-]*|change[_-]?me|placeholder|todo|[x*0-]+|` +
		`true|false|null|none|read|write|(?:secure)?string|required|optional|enabled|disabled|password|secret|token)$`)
)

// isStandIn reports whether a value only says where a secret is, or where one would go. A token's address on a chain is public.
func isStandIn(value string) bool {
	_, noAddress := wallet.ParseChecked(value)
	return noAddress == nil || len(value) < 4 || reference.MatchString(value) || placeholderValue.MatchString(value)
}
