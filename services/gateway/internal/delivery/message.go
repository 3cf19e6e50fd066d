package delivery

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// The columns at which text is wrapped.
const (
	commitWidth      = 72
	pullRequestWidth = 110
)

// title is the first line of the task. Those are the user's words, and stay as they are.
func title(run *pb.Run) string {
	first, _, _ := strings.Cut(strings.TrimSpace(run.GetSpec().GetTask()), "\n")
	first = heading.ReplaceAllString(first, "")
	subject := strings.TrimSuffix(prose.Line(first), ".")
	if len([]rune(subject)) > commitWidth {
		subject, _, _ = strings.Cut(wrap(ansi.Wrap, subject, commitWidth-3), "\n")
		subject += "..."
	}
	return cmp.Or(subject, "Carry out run "+run.GetId())
}

// wrap hides hyphens from a wrapper, which would break paths and flags at them.
func wrap(wrapper func(string, int, string) string, text string, width int) string {
	const nonBreakingHyphen = "\u2011"
	hidden := strings.ReplaceAll(text, "-", nonBreakingHyphen)
	wrapped := wrapper(hidden, width, "")
	return strings.ReplaceAll(wrapped, nonBreakingHyphen, "-")
}

func commitMessage(run *pb.Run, approval *pb.Decision) string {
	summary := prose.Visible(strings.TrimSpace(run.GetSummary()))
	body := defuse(wrap(ansi.Wordwrap, summary, commitWidth))
	text := strings.TrimSpace(title(run) + "\n\n" + body)
	return fmt.Sprintf("%s\n\nGreenlight-Run: %s\nGreenlight-Approved-By: %s\n", text, run.GetId(), approval.GetActor())
}

var (
	heading = regexp.MustCompile(`^#+ `)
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
func defuse(text string) string {
	text = closing.ReplaceAllStringFunc(text, func(phrase string) string {
		if standard.MatchString(phrase) {
			return phrase
		}
		return closing.ReplaceAllString(phrase, "$1$2($3)")
	})
	text = mention.ReplaceAllString(text, "$1@ $2")
	text = skipCI.ReplaceAllString(text, "($1)")
	return directive.ReplaceAllString(text, "> $1")
}

// pullRequestBody has all that the model wrote inside code fences, where no Markdown takes effect.
func pullRequestBody(run *pb.Run) string {
	var body strings.Builder
	section := func(name string, limit int, lines ...string) {
		text := wrap(ansi.Wordwrap, strings.Join(lines, "\n"), pullRequestWidth)
		quoted := agent.Quote(limit, defuse(text))
		fmt.Fprintf(&body, "### %s\n\n%s\n\n", name, strings.ToValidUTF8(quoted, ""))
	}
	section("Summary", 8000, prose.Indented("", run.GetSummary())...)
	var plans []string
	for _, plan := range run.GetPlans() {
		if plan.GetApproved() {
			plans = append(plans, runs.PlanText(run, plan)...)
		}
	}
	section("Plan", 24000, plans...)
	section("Verdict", 12000, runs.VerdictText(run.GetVerdict())...)
	var approvals []string
	for _, decision := range run.GetDecisions() {
		if decision.GetAnswer() == pb.Answer_ANSWER_APPROVE {
			at := decision.GetTime().AsTime().Format(time.RFC3339)
			approvals = append(approvals, fmt.Sprintf("%s by %s at %s", decision.GetApprovalId(), decision.GetActor(), at))
		}
	}
	section("Approved", 4000, approvals...)
	return body.String() + fmt.Sprintf("Greenlight run `%s`, tree `%s`.\n", run.GetId(), run.GetDiff().GetTree())
}
