package sanitize

import "regexp"

// A shape is a credential that can be told by its look. Its pattern's one group is what is replaced.
type shape struct {
	kind    Kind
	shownAs string
	pattern *regexp.Regexp
	// also, if set, must match the value.
	also *regexp.Regexp
}

// A URL may have been escaped for JSON or XML.
const (
	slash     = `\\?/`
	scheme    = `https?:` + slash + slash
	ampersand = `(?:&amp;|&|\\u0026)`
	urlPart   = `(?:[^\s"'<>()\\\x60]|\\/|\\u00[[:xdigit:]]{2})`
	urlPath   = `(?:[\w@%.~=?&-]|` + slash + `)`
	signature = `(?:sig=[\w%+/=~-]{8,}|code=[\w%+/=~-]{30,})`
	keyArmour = ` [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`
)

var shapes = []shape{
	{kind: PrivateKey, shownAs: "-----BEGIN ", also: regexp.MustCompile(`[\w+/]{20}`), pattern: regexp.MustCompile(
		`(-----BEGIN` + keyArmour + `(?:[\w\s+/=\\:,.#>"'-]*?-----END` + keyArmour + `|(?:(?:\s|\\[rn])+[\w+/=]{16,})+))`)},
	{kind: CallbackURL, shownAs: "https://", pattern: regexp.MustCompile(
		`(?i)(` + scheme + urlPart + `*?(?:\?|` + ampersand + `)` + signature + `(?:` + ampersand + `[\w-]+=[\w%+/=:.~-]*)*)`)},
	{kind: Secret, shownAs: "sig=", pattern: regexp.MustCompile(`(?i)(?:\b|\\u0026)sig=([\w%+/=~-]{8,})`)},
	{kind: WebhookURL, shownAs: "https://", also: regexp.MustCompile(`[\w-]{16}`), pattern: regexp.MustCompile(
		`(?i)(` + scheme + `(?:hooks\.slack(?:-gov)?\.com|[\w.-]+\.webhook\.office\.com|outlook\.office(?:365)?\.com` + slash + `webhook|` +
			`discord(?:app)?\.com` + slash + `api` + slash + `webhooks|[\w.-]+\.azure-automation\.net)` + urlPath + `{16,})`)},
	{kind: JWT, pattern: regexp.MustCompile(`(eyJ[\w-]{7,}\.[\w-]*\.[\w-]{8,}(?:\.[\w-]{8,}\.[\w-]{8,})?|eyJ[\w-]{7,}\.eyJ[\w-]{7,}\.)`)},
	{kind: ConnectionString, shownAs: "…Key=", pattern: regexp.MustCompile(`(?i)\b(?:Account|SharedAccess)Key=([\w+/=]{8,})`)},
	{kind: ConnectionString, shownAs: "AccountName=", pattern: regexp.MustCompile(`;AccountName=([a-z0-9]{3,24});`)},
	{kind: ConnectionString, shownAs: "Password=", pattern: regexp.MustCompile(`(?i)[\w.-]; ?(?:password|pwd)=([^;"'\\\r\n]+)`)},
	{kind: ConnectionString, shownAs: "://…:", pattern: regexp.MustCompile(`\w:` + slash + slash + `[^\s:/"']*:([^\s/"']+)@`)},
	{kind: Secret, shownAs: "Authorization: ", also: regexp.MustCompile(`[0-9=]|[a-z][A-Z].*[a-z][A-Z]`), pattern: regexp.MustCompile(
		`\b(?:[Bb]earer|Basic) +([\w.~+/=-]{16,})`)},
	// Issuers' prefixes: Standard Webhooks, GitHub, Slack, OpenAI and Anthropic, AWS, and Entra's client secrets.
	{kind: Secret, pattern: regexp.MustCompile(
		`\b(whsec_[\w+/=]{24,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[abeprs]-[\w-]{20,}|sk-(?:(?:proj|ant|svcacct)-[\w-]{30,}|[A-Za-z0-9]{32,})|` +
			`A[KS]IA[A-Z0-9]{16}\b|[\w~.-]{3}\dQ~[\w~.-]{31,34})`)},
}

func findCredentials(text string) (matches []match) {
	for _, s := range shapes {
		for _, at := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			value := text[at[2]:at[3]]
			if (s.also == nil || s.also.MatchString(value)) && !s.isStandIn(value) {
				matches = append(matches, match{start: at[2], end: at[3], kind: s.kind, before: s.shownAs})
			}
		}
	}
	return matches
}

var lastPartOfURL = regexp.MustCompile(`(?i)(?:(?:sig|code)=([^&\\]*).*|/([^/?]*))$`)

func (s shape) isStandIn(value string) bool {
	if s.kind != CallbackURL && s.kind != WebhookURL {
		return s.kind != PrivateKey && isStandIn(value)
	}
	parts := lastPartOfURL.FindStringSubmatch(value)
	return parts != nil && placeholderValue.MatchString(parts[1]+parts[2])
}

// HasCredential reports whether text holds a credential that can be told by its look.
func HasCredential(text string) bool { return findCredentials(text) != nil }
