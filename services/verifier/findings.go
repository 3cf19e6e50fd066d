package verifier

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
)

// maxRangeFindings keeps a run's state small.
const maxRangeFindings = 100

// reviewRange gives the findings of a run that reviews a range of commits. It has the diff, and what the run's steps reported.
func (v Verifier) reviewRange(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	found := &findings{view: view, diff: view.Text(tree.ReviewPath)}
	patch := newParts(work.Run())
	_, _ = patch.Write([]byte(found.diff)) // it cannot fail
	gaps, err := v.readParts(ctx, work, view, "findings", patch, agent.NewTool(submitName, submitDescription, found.submit))
	if err != nil {
		return nil, err
	}
	if len(patch.all) == 0 {
		gaps = append(gaps, "the review was not finished: the diff could not be read")
	}
	return &pb.JobResult{Value: &pb.JobResult_Review{Review: found.review(gaps)}}, nil
}

type findingsArgs struct {
	Approve  bool         `json:"approve" description:"False if any finding is blocking."`
	Findings []findingArg `json:"findings,omitempty" description:"All that is wrong, the most serious first. Empty if nothing is."`
}

type findingArg struct {
	Path     string `json:"path,omitempty" description:"The file, from the repository's root."`
	Line     uint32 `json:"line,omitempty" description:"Its line after the change."`
	Blocking bool   `json:"blocking" description:"True if the change must not be merged until this is mended."`
	Text     string `json:"text" description:"What goes wrong, and how to fix it."`
	// plain is set for a finding that came as text alone, and so blocks if the review does.
	plain bool
}

// UnmarshalJSON also takes plain text. An object that does not say whether it blocks does.
func (f *findingArg) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.Text) == nil {
		f.plain = true
		return nil
	}
	type fields findingArg
	f.Blocking = true
	return json.Unmarshal(data, (*fields)(f))
}

// findings gathers what the reviewer submits for each part of a diff.
type findings struct {
	view *tree.View
	diff string
	all  []*pb.Finding
}

func (f *findings) submit(_ context.Context, args findingsArgs) (*pb.ToolResult, error) {
	var part []*pb.Finding
	for _, given := range args.Findings {
		text := strings.TrimSpace(agent.Printable(given.Text))
		switch {
		case given.plain && text == "":
		case given.plain:
			part = append(part, f.fromText(text, !args.Approve))
		case text == "" && given.Blocking:
			part = append(part, f.at(given.Path, given.Line, true, "the reviewer gave no text for this finding"))
		case text != "":
			part = append(part, f.at(given.Path, given.Line, given.Blocking, text))
		}
	}
	if !args.Approve && !slices.ContainsFunc(part, (*pb.Finding).GetBlocking) {
		part = append(part, &pb.Finding{Blocking: true, Text: "the reviewer did not approve, and named no blocking finding"})
	}
	for _, finding := range part {
		finding.Text = fmt.Sprintf("%.1000s", finding.GetText())
		isSame := func(earlier *pb.Finding) bool { return proto.Equal(earlier, finding) }
		if !slices.ContainsFunc(f.all, isSame) {
			f.all = append(f.all, finding)
		}
	}
	return nil, agent.ErrFinished
}

// at makes a finding. A path that is no file of the repository or the change goes into the text, so that a script can trust the field.
func (f *findings) at(name string, line uint32, blocking bool, text string) *pb.Finding {
	file := f.file(name)
	switch {
	case file != "":
		return &pb.Finding{Path: file, Line: line, Blocking: blocking, Text: text}
	case name != "":
		text = fmt.Sprintf("%.200s: %s", agent.Printable(name), text)
	}
	return &pb.Finding{Blocking: blocking, Text: text}
}

// leadingPlace matches "cart.go:12" or "`cart.go`, line 12" at the start of a text. Its groups are the path and the line.
var leadingPlace = regexp.MustCompile("^`?([^\\s:,`]+)`?(?:(?::|,? lines? )(\\d{1,9}))?")

// fromText makes a finding of plain text, with the place that it begins with.
func (f *findings) fromText(text string, blocking bool) *pb.Finding {
	finding := &pb.Finding{Blocking: blocking, Text: text}
	place := leadingPlace.FindStringSubmatch(text)
	if place == nil || f.file(place[1]) == "" {
		return finding
	}
	line, _ := strconv.Atoi(place[2]) // zero if there is none
	finding.Path, finding.Line = f.file(place[1]), uint32(line)
	return finding
}

// file is the path of the file that a model has named, perhaps as a diff does, or "". It may be one that the change deletes.
func (f *findings) file(name string) string {
	name = path.Clean(strings.TrimSpace(name))
	for _, candidate := range []string{name, strings.TrimPrefix(name, "b/"), strings.TrimPrefix(name, "a/")} {
		if f.view.Has(candidate) || strings.Contains(f.diff, "\n--- a/"+candidate+"\n+++ /dev/null\n") {
			return candidate
		}
	}
	return ""
}

// review puts the blocking findings first. gaps say what was not read.
func (f *findings) review(gaps []string) *pb.Review {
	var blocking, others []*pb.Finding
	for _, finding := range f.all {
		if finding.GetBlocking() {
			blocking = append(blocking, finding)
		} else {
			others = append(others, finding)
		}
	}
	details := slices.Concat(blocking, others)
	if over := len(details) - maxRangeFindings; over > 0 {
		details = append(details[:maxRangeFindings], &pb.Finding{Text: "left out: " + prose.Count(over, "more finding")})
	}
	for _, gap := range gaps {
		details = append(details, &pb.Finding{Text: gap})
	}
	blocked := len(blocking) > 0
	return &pb.Review{Approve: !blocked && len(gaps) == 0, Unfinished: !blocked && len(gaps) > 0, Details: details}
}
