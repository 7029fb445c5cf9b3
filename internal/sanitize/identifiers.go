package sanitize

import (
	"regexp"
	"slices"
	"strings"
)

// A GUID has no word boundaries, since it can follow %2F or an underscore.
var guidPattern = regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

func findGUIDs(text string) (matches []match) {
	for _, at := range guidPattern.FindAllStringIndex(text, -1) {
		guid := strings.ToLower(text[at[0]:at[1]])
		if !strings.HasPrefix(guid, placeholderGUID) && !slices.Contains(publicGUIDs, guid) {
			matches = append(matches, match{start: at[0], end: at[1], kind: GUID})
		}
	}
	return matches
}

var (
	dottedName = regexp.MustCompile(`[\w-]+(?:\.[\w-]+){2,}`)
	// endOfVariable is what stands before the rest of ${app}-gate.…, <name>.region.… or $APP.….
	endOfVariable = regexp.MustCompile(`(?:[}$]|[}>*)]\.|%)$`)
	escapeCode    = regexp.MustCompile(`^(?:%[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\[nrt])`)
	madeUpLabel   = regexp.MustCompile(`^(?:[A-Z0-9]+_[A-Z0-9_]+|(?i:your[\w-]*|example|x{3,}))$`)
)

// afterEscape moves a start that fell inside %2F or \n, which are not part of the name.
func afterEscape(text string, start, end int) int {
	if start == 0 || strings.HasSuffix(text[:start], `\\`) {
		return start
	}
	return start + max(0, len(escapeCode.FindString(text[start-1:end]))-1)
}

func findHosts(text string) (matches []match) {
	for _, at := range dottedName.FindAllStringIndex(text, -1) {
		start := afterEscape(text, at[0], at[1])
		name := strings.ToLower(text[start:at[1]]) + "."
		for _, suffix := range resourceSuffixes {
			own := strings.Index(name, "."+suffix+".")
			if own <= 0 {
				continue
			}
			if isOwnName(text[start:start+own], lineBefore(text, start)) {
				matches = append(matches, match{start: start, end: start + own + 1 + len(suffix), kind: Host, after: "." + suffix})
			}
			break
		}
	}
	return matches
}

// isOwnName reports whether the labels before a service's suffix name somebody's resource.
func isOwnName(labels, before string) bool {
	first, _, _ := strings.Cut(labels, ".")
	variable := strings.HasPrefix(first, "-") || endOfVariable.MatchString(before)
	return !variable && !madeUpLabel.MatchString(first) && !slices.Contains(publicLabels, strings.ToLower(first))
}

var (
	emailPattern = regexp.MustCompile(`[\w+-][\w.+-]*(?:@|%40)((?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})`)
	userOfURL    = regexp.MustCompile(`://[^\s/"']*$`)
	// notMail is what only looks like an address: SSH key types, git remotes, OData annotations and file names.
	notMail = regexp.MustCompile(`(?i)^git@|@(?:openssh\.com|libssh\.org|odata\.\w+)$|\.(?:png|jpe?g|svg|gif|webp|js|css|json|ya?ml|service)$`)
	// reservedDomain is RFC 2606.
	reservedDomain = regexp.MustCompile(`(?i)(?:^|\.)(?:example\.(?:com|net|org)|example|test|invalid|localhost)$`)
)

func findEmails(text string) (matches []match) {
	for _, at := range emailPattern.FindAllStringSubmatchIndex(text, -1) {
		start, end := afterEscape(text, at[0], at[2]), at[1]
		if !reservedDomain.MatchString(text[at[2]:end]) && !notMail.MatchString(text[start:end]) && !userOfURL.MatchString(lineBefore(text, start)) {
			matches = append(matches, match{start: start, end: end, kind: Email, after: "@…"})
		}
	}
	return matches
}
