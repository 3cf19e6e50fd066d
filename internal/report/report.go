// Package report puts a run into words: its state, plans, verdict, diff and spend. The terminal, the API's approval
// text, the web page and a pull request all take their words from here.
//
// A text is a list of lines that are safe to show. Headings are not indented, and whatever a person, a repository or a
// model wrote is indented or follows a label, so that it cannot pass for a heading.
package report

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// A Tone says whether something is good news. Each medium has its own colours for them.
type Tone string

// The tones. The page uses their values as classes.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Warn    Tone = "warn"
	Bad     Tone = "bad"
)

// A Remark is a few words and their tone.
type Remark struct {
	Text string
	Tone Tone
}

// StateName is a state in words, such as "awaiting plan approval".
func StateName(state pb.RunState) string { return runs.Words(state, "RUN_STATE_") }

// State says where a run stands.
func State(run *pb.Run) Remark {
	name := StateName(run.GetState())
	switch {
	case run.GetConclusion() == pb.Conclusion_CONCLUSION_PASSED:
		return Remark{"passed", Good}
	case run.GetConclusion() == pb.Conclusion_CONCLUSION_NEEDS_PERSON:
		return Remark{"needs a person", Warn}
	case runs.EndedUnjudged(run):
		return Remark{"no verdict", Bad}
	case run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED:
		return Remark{name, Good}
	case runs.Final(run):
		return Remark{name, Bad}
	case runs.Waiting(run):
		return Remark{name, Warn}
	default:
		return Remark{name, Neutral}
	}
}

// Summary is the model's closing words under a heading.
func Summary(heading string, run *pb.Run) []string {
	return append([]string{heading}, prose.Indented("  ", run.GetSummary())...)
}
