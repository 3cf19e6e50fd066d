package loop

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const prefix = "/greenlight"

// The verbs. A comment with none gives a task.
const (
	verbRun      = "run"
	verbApprove  = "approve"
	verbRevise   = "revise"
	verbReject   = "reject"
	verbCancel   = "cancel"
	verbTell     = "tell"
	verbAnswer   = "answer"
	verbContinue = "continue"
	verbRefresh  = "refresh"
	verbVerify   = "verify"
	verbHelp     = "help"
)

var verbs = []string{
	verbRun, verbApprove, verbRevise, verbReject, verbCancel, verbTell, verbAnswer, verbContinue, verbRefresh, verbVerify, verbHelp,
}

// A command is what a comment asks for.
type command struct {
	// verb is empty for a plain task.
	verb string
	// code names a gate, or is empty.
	code string
	// text is the rest of the comment, less what it quotes.
	text string
	// alone is set if nothing follows the verb on its line.
	alone bool
}

// parse finds the first line of a comment that begins with the prefix, and is its author's own words.
func parse(comment string) (command, bool) {
	if !strings.Contains(strings.ToLower(comment), prefix) { // as with nearly all
		return command{}, false
	}
	lines := ownLines(comment)
	at := slices.IndexFunc(lines, func(l line) bool {
		first, _ := cutWord(l.text)
		return !l.isCode && strings.EqualFold(first, prefix)
	})
	if at < 0 {
		return command{}, false
	}
	_, rest := cutWord(lines[at].text)
	var said command
	word, after := cutWord(rest)
	verb := strings.ToLower(strings.TrimRight(word, ":,.!"))
	if slices.Contains(verbs, verb) {
		said.verb, said.alone, rest = verb, after == "", after
	}
	word, after = cutWord(rest)
	switch {
	case said.verb != "" && isGateCode(word):
		said.code, rest = plainCode(word), after
	case said.verb == "" && (isGateCode(word) || isGateCode(after)): // a mistyped answer must not become a task
		said.verb = verbHelp
	}
	said.text = strings.TrimSpace(rest + "\n" + join(lines[at+1:]))
	if said.verb == "" && said.text == "" {
		said.verb = verbHelp
	}
	return said, true
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

func plainCode(word string) string { return strings.ToLower(strings.Trim(word, "`.,:")) }

// isGateCode also takes one that was cut short or mistyped, which then answers nothing.
func isGateCode(word string) bool {
	return regexp.MustCompile(`^(plan|paths|diff)-[0-9a-f]{4,}$`).MatchString(plainCode(word))
}
