package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// A Feed prints a run's progress as its events arrive.
type Feed struct {
	Screen *Screen
	// Draft, if set, is shown below the status line.
	Draft *Draft

	run *pb.Run
	// usage is the run's, with the calls that were made since it last changed.
	usage *pb.Usage
	// worked is the working time before since, which is when this job began.
	worked time.Duration
	since  time.Time
	// step counts the finished steps, and announced is the last whose title was shown.
	step, announced int
	note            string
	frame           int
	// lateBaseline is set while a baseline that runs beside the work is yet to be shown.
	lateBaseline bool
	// tails are the live output, by attempt.
	tails map[uint32]*tail
}

// Skip takes in a state of the run without showing it.
func (f *Feed) Skip(run *pb.Run) {
	f.run = run
	f.usage = run.GetUsage()
	f.note = ""
	f.step = 0
	f.tails = nil
	f.worked = run.GetUsage().GetDuration().AsDuration()
	f.since = time.Now()
	for _, step := range runs.Plan(run).GetSteps() {
		if step.GetResult() != "" {
			f.step++
		}
	}
}

// Show prints one event.
func (f *Feed) Show(response *pb.WatchRunResponse) {
	s := f.Screen
	var prefix string
	if n := response.GetAttempt(); n > 0 {
		prefix = Cyan(fmt.Sprintf("[%d] ", n))
	} else if showsWork(response) {
		f.announceStep()
	}
	switch event := response.GetEvent().(type) {
	case *pb.WatchRunResponse_Run:
		before := f.run
		if onlyTells(before, event.Run) {
			f.run = event.Run
		} else {
			f.Skip(event.Run)
		}
		f.showChange(before, event.Run)
	case *pb.WatchRunResponse_ModelCall:
		f.usage = journal.Sum(f.usage, event.ModelCall.GetUsage())
		f.note = ""
	case *pb.WatchRunResponse_Note:
		f.endCommand(response.GetAttempt())
		f.note = prose.Line(event.Note.GetText())
		if !event.Note.GetTransient() || !s.Live {
			s.Prose("  " + prefix + Faint(f.note))
			f.note = ""
		}
	case *pb.WatchRunResponse_ToolUse:
		line := Faint(prose.Line(event.ToolUse.GetName() + " " + event.ToolUse.GetSubject()))
		if event.ToolUse.GetFailed() {
			line = Yellow("failed: ") + line
		}
		s.Brief("    " + prefix + line)
		f.endCommand(response.GetAttempt())
	case *pb.WatchRunResponse_Output:
		f.tail(response.GetAttempt()).add(event.Output)
	case *pb.WatchRunResponse_Step:
		s.Brief(fmt.Sprintf("    %s%s %.300s", prefix, Green("✓"), prose.Line(event.Step.GetSummary())))
		f.step = int(event.Step.GetNumber())
	}
}

// showsWork reports whether an event shows that a step is being worked on.
func showsWork(event *pb.WatchRunResponse) bool {
	return event.GetToolUse() != nil || event.GetModelCall() != nil || event.GetStep() != nil || event.GetOutput() != nil
}

func (f *Feed) tail(attempt uint32) *tail {
	if f.tails == nil {
		f.tails = map[uint32]*tail{}
	}
	if f.tails[attempt] == nil {
		f.tails[attempt] = new(tail)
	}
	return f.tails[attempt]
}

// endCommand takes away a command's output. A model's words stay until something else is written.
func (f *Feed) endCommand(attempt uint32) {
	if f.tail(attempt).source != pb.OutputSource_OUTPUT_SOURCE_MODEL {
		delete(f.tails, attempt)
	}
}

// liveLines stand above the status line.
func (f *Feed) liveLines() []string {
	var lines []string
	for _, attempt := range slices.Sorted(maps.Keys(f.tails)) {
		margin := "    " + Faint("│ ")
		if attempt > 0 {
			margin += Cyan(fmt.Sprintf("[%d] ", attempt))
		}
		share := max(1, tailLines/len(f.tails))
		for _, line := range f.tails[attempt].lines(share, f.Screen.width()-1-ansi.StringWidth(margin)) {
			lines = append(lines, margin+Faint(line))
		}
	}
	return lines
}

func (f *Feed) showChange(before, run *pb.Run) {
	s := f.Screen
	if before == nil {
		s.Header(run)
	}
	if before != nil && runs.NeedsModel(before.GetSpec()) && !runs.NeedsModel(run.GetSpec()) {
		s.Prose("  " + Faint("chose the model ") + prose.Line(run.GetSpec().GetModel()))
	}
	if before != nil && before.GetSpec().GetDevContainer().GetUnused() != run.GetSpec().GetDevContainer().GetUnused() {
		s.Prose(prose.Indented("  ", runs.DescribeDevContainer(run.GetSpec()))...)
		s.Prose("  " + Yellow("Going on with what was detected:"))
		s.environmentFields(run.GetSpec().GetEnvironment())
	}
	if run.GetMerge().GetTime().AsTime().After(before.GetMerge().GetTime().AsTime()) {
		s.Text(report.Merge(run))
	}
	const preparing = pb.RunState_RUN_STATE_PREPARING
	if before.GetState() == preparing && run.GetState() != preparing {
		s.checks(run.GetBaseline(), ", before any change", baselineDetailLines)
		f.lateBaseline = run.GetBaseline().GetCutShort() && len(run.GetBaseline().GetResults()) == 0
	}
	if f.lateBaseline && run.GetVerdict() != nil {
		s.checks(run.GetBaseline(), ", before any change", baselineDetailLines)
		f.lateBaseline = false
	}
	f.showAttempts(before, run)
	if before.GetVerdict() == nil {
		s.checks(run.GetVerdict().GetChecks(), "", verdictDetailLines)
	}
	for _, plan := range run.GetPlans()[len(before.GetPlans()):] {
		s.Text(report.PlanGate(run, plan))
	}
	for _, decision := range run.GetDecisions()[len(before.GetDecisions()):] {
		f.showDecision(before, run, decision)
	}
	f.showMessages(before, run)
	if run.GetState() != before.GetState() && runs.Working(run) {
		s.Print("", Bold(stateHeading(run)))
		setback := runs.Plan(run).GetSetback()
		if run.GetState() == pb.RunState_RUN_STATE_PLANNING && setback != "" {
			s.Prose("  again, because " + prose.Line(setback))
		} else if run.GetState() == pb.RunState_RUN_STATE_PLANNING && run.GetMerge().GetSetback() != "" {
			s.Prose("  because " + prose.Line(run.GetMerge().GetSetback()))
		}
		f.announced = 0
	}
	f.showFeedback(before, run)
}

// showAttempts tells of each that has ended, and of the choice.
func (f *Feed) showAttempts(before, run *pb.Run) {
	var kept uint32
	for i, was := range before.GetAttempts() {
		is := run.GetAttempts()[i]
		if was.GetRunning() && !is.GetRunning() {
			f.Screen.Prose(fmt.Sprintf("  %s %s", Cyan(fmt.Sprintf("[%d]", is.GetNumber())), report.AttemptOutcome(is)))
		}
		if is.GetChosen() && !was.GetChosen() {
			kept = is.GetNumber()
		}
	}
	if kept > 0 {
		f.Screen.Print(fmt.Sprintf("  attempt %d is kept", kept))
	}
}

// showDecision shows what passed a gate with nobody looking.
func (f *Feed) showDecision(before, run *pb.Run, decision *pb.Decision) {
	if isCorrection(decision) {
		f.showCorrection(decision)
		return
	}
	if before.GetApproval() != nil {
		if decision.GetGate() == pb.Gate_GATE_PLAN && runs.Plan(run).GetEdited() {
			f.Screen.Text(report.Plan(run, runs.Plan(run)))
		}
		return
	}
	switch decision.GetGate() {
	case pb.Gate_GATE_DIFF:
		f.Screen.Text(report.Diff(run))
	case pb.Gate_GATE_PATHS:
		f.Screen.Prose("  " + Cyan("may also change: "+prose.Line(strings.Join(runs.Plan(run).GetAddedPaths(), ", "))))
	default:
		f.Screen.Print("")
	}
	f.Screen.Print("  " + Faint("approved automatically"))
}

// announceStep names the step in hand, once the model is seen to work on it.
func (f *Feed) announceStep() {
	steps := runs.Plan(f.run).GetSteps()
	inSteps := f.run.GetState() == pb.RunState_RUN_STATE_EXECUTING && len(runs.Plan(f.run).GetFeedback()) == 0
	if inSteps && f.step < len(steps) && f.announced != f.step+1 {
		f.announced = f.step + 1
		f.Screen.Prose(fmt.Sprintf("  %d/%d %s", f.announced, len(steps), prose.Line(steps[f.step].GetTitle())))
	}
}

// Tick redraws the live output and the status line.
func (f *Feed) Tick() {
	if f.run == nil || runs.Waiting(f.run) || runs.Final(f.run) {
		f.Screen.Status("")
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	f.frame++
	glyph := string(spinner[f.frame%len(spinner)])
	spent := report.SpentBy(f.run, f.usage, f.worked+time.Since(f.since))
	line := fmt.Sprintf("%s %s · %s", Cyan(glyph), report.StateName(f.run.GetState()), spent)
	lines := append(f.liveLines(), line+"  "+Faint(f.note))
	if f.Draft != nil {
		lines = append(lines, f.Draft.line(f.Screen.width()-1))
	}
	f.Screen.Status(lines...)
}
