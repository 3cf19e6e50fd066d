package report

import "regexp"

var (
	// closing matches words that close an issue. Its groups are the verb, what follows it, and the reference.
	closing = regexp.MustCompile(`(?i)\b((?:clos|fix|resolv|implement|reopen)(?:e|es|ed|s|ing)?)` +
		`(:?\s*[*_\[]*)` +
		`((?:issues?\s+)?(?:[\w./-]*[#!]\d+|https?://\S+|\b(?-i:[A-Z][A-Z0-9_]+)-\d+|\bg[hl]-\d+|\[(?:issue|work_item):[^\]]*\]))`)
	// standard matches a name that only looks like a Jira key.
	standard = regexp.MustCompile(`\s(?:SHA[23]?|UTF|UCS|ISO|IEEE|RFC|PEP|JSR|ECMA|AES|RSA|CRC|BASE|HTTP|TLS|CVE|CWE)-\d+$`)
	mention  = regexp.MustCompile(`(^|[^\w])@(\w)`)
	skipCI   = regexp.MustCompile(`(?i)\[(skip[ _-]\w+|(?:ci|actions)[ _-]skip|no[ _-]ci)\]`)
	// directive matches a line that git would take for a trailer or a patch, or GitLab for a quick action.
	directive = regexp.MustCompile(`(?im)^[ \t]*(/\w|---|diff -|Index: |[a-z]+(?:-[a-z]+)+:|BREAKING CHANGE:)`)
)

// defuse rewrites what a forge would act on in a model's text, so that it still reads the same.
func defuse(text string) string { return directive.ReplaceAllString(defuseWords(text), "> $1") }

// defuseWords is the part of defuse for what acts anywhere in a line.
func defuseWords(text string) string {
	text = closing.ReplaceAllStringFunc(text, func(phrase string) string {
		if standard.MatchString(phrase) {
			return phrase
		}
		return closing.ReplaceAllString(phrase, "$1$2($3)")
	})
	text = mention.ReplaceAllString(text, "$1@ $2")
	return skipCI.ReplaceAllString(text, "($1)")
}
