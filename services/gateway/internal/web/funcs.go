package web

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"path"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// templateFuncs add to those of page.Parts. Each gives plain text, which the template escapes.
func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"ago":        func(t time.Time) string { return ago(time.Since(t)) },
		"newKey":     rand.Text,
		"fileName":   path.Base,
		"repository": repository,
		"badge":      badgeOf,
		"kind":       func(spec *pb.RunSpec) string { return kindNames[spec.GetKind()] },
		"working":    runs.Working,
		"plan":       runs.Plan,
		"restorable": runs.Restorable,
		"unread":     report.Unread,
		"sincePlan":  report.SincePlan,
		"planNotes":  report.PlanNotes,
		"sinceDiff":  report.SinceDiff,
		"diffNotes":  report.DiffNotes,
	}
}

// kindNames label the runs that are no change.
var kindNames = map[pb.RunKind]string{
	pb.RunKind_RUN_KIND_ASK:    "question",
	pb.RunKind_RUN_KIND_REVIEW: "review",
	pb.RunKind_RUN_KIND_VERIFY: "verification",
	pb.RunKind_RUN_KIND_TRIAL:  "trial",
}

func ago(passed time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case passed < time.Minute:
		return "just now"
	case passed < time.Hour:
		return fmt.Sprintf("%d min ago", passed/time.Minute)
	case passed < day:
		return prose.Count(int(passed/time.Hour), "hour") + " ago"
	}
	return prose.Count(int(passed/day), "day") + " ago"
}

// repository is the last part of a source's folder or URL.
func repository(source *pb.Source) string {
	if source.GetOrigin() == "" {
		return ""
	}
	return strings.TrimSuffix(path.Base(source.GetOrigin()), ".git")
}

// A badge is a run's state, with the name of its icon.
type badge struct {
	report.Remark
	Icon string
}

// badgeOf needs only a run's short form.
func badgeOf(run *pb.Run) badge {
	b := badge{Remark: report.State(run)}
	switch {
	case run.GetQuestion() != "":
		b.Text, b.Icon = "has a question", "question"
	case run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION:
		b.Icon = "alert"
	case runs.Waiting(run):
		b.Icon = "gate"
	case runs.Working(run):
		b.Icon = "working"
	case b.Tone == report.Good:
		b.Icon = "check"
	case run.GetState() == pb.RunState_RUN_STATE_CANCELLED:
		b.Tone, b.Icon = report.Neutral, "stop"
	default:
		b.Icon = "cross"
	}
	return b
}
