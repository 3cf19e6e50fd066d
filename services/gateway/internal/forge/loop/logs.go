package loop

import (
	"context"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// A round is given the end of the logs of so many checks, and so many bytes of them in all.
const (
	maxLogs     = 4
	maxLogBytes = 24_000
)

// describeAll is what a model is told of a commit's failed checks.
func (r rounds) describeAll(ctx context.Context, pull forge.Pull, failed []forge.Check) string {
	text := "These checks failed: " + names(failed)
	shown := failed[:min(len(failed), maxLogs)]
	for _, check := range shown {
		text += "\n\n" + r.describe(ctx, pull, check, maxLogBytes/len(shown))
	}
	return text
}

// describe gives what a check said, and the end of its log. A round goes on without a log that cannot be read.
func (r rounds) describe(ctx context.Context, pull forge.Pull, check forge.Check, maxBytes int) string {
	text := names([]forge.Check{check}) + ": " + cut(check.Description, maxComment/2)
	log, err := r.forge.Log(ctx, pull.Commit, check)
	if err != nil {
		r.log.Warn("a check's log cannot be read", "check", check.Name, "error", r.loop.Remotes.Explain(err))
	}
	if log == "" {
		return text + "\nThe forge gives no log of it."
	}
	return text + "\nThe end of its log:\n" + logEnd(log, maxBytes)
}

// logEnd drops colours, GitHub's times, and what GitHub logs of cleaning up after the last error.
func logEnd(log string, maxBytes int) string {
	at := strings.LastIndex(log, "##[error]")
	if at >= 0 {
		last, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at] + last
	}
	log = ansi.Strip(log[max(0, len(log)-4*maxBytes):])
	log = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z `).ReplaceAllString(log, "")
	return strings.ToValidUTF8(log[max(0, len(log)-maxBytes):], "")
}
