package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// An activity is what time went to.
type activity struct{ Class, Name string }

var (
	model   = activity{"model", "Model"}
	sandbox = activity{"sandbox", "Sandbox"}
	own     = activity{"own", "Greenlight itself"}
	person  = activity{"person", "Waiting for a person"}
	queued  = activity{"queued", "Queued"}
	parked  = activity{"parked", "Parked"}
	// Nothing records when a worker dies, so these two start at its last entry.
	interrupted = activity{"interrupted", "Interrupted"}
	unrecorded  = activity{"unrecorded", "Not yet recorded"}
)

// A job is what is known of one as of its newest entry.
type job struct {
	id, lane string
	since    time.Time
	// held is set while a worker has it, and doing is what that has gone on to.
	held  bool
	doing activity
	// calls counts the tool calls that await their results.
	calls int
}

// A timeline accounts for every moment of a run, from the gaps between its trajectory's entries.
type timeline struct {
	Lanes      []*lane
	Start, End time.Time
	Shortened  bool

	hasSandbox, ended bool
	open              []*job
	// newest is the lane of the newest entry.
	newest string
	// waiting is since when a person has been awaited, or zero.
	waiting time.Time
	// free is when each attempt, or for zero the run itself, last finished with a job or a person.
	free map[uint32]time.Time
	// attemptOf has the number of each lane's attempt, or zero for a stage.
	attemptOf map[string]uint32
}

func newTimeline(run *pb.Run) *timeline {
	start := run.GetCreateTime().AsTime()
	return &timeline{
		Start:      start,
		End:        start,
		newest:     nextJobLane,
		hasSandbox: runs.HasSandbox(run.GetSpec()),
		attemptOf:  map[string]uint32{},
		free:       map[uint32]time.Time{0: start},
	}
}

// The lanes that belong to no job.
const (
	peopleLane  = "People"
	nextJobLane = "Next job"
)

// jobKind also serves a gateway of stored format 2, which has the kind only in an id such as "7-execute-2".
func jobKind(entry *pb.TrajectoryEntry) string {
	_, rest, _ := strings.Cut(entry.GetJob(), "-")
	inID, _, _ := strings.Cut(rest, "-")
	return cmp.Or(entry.GetJobKind(), inID)
}

func laneOf(entry *pb.TrajectoryEntry) string {
	if entry.GetAttempt() > 0 {
		return fmt.Sprint("Attempt ", entry.GetAttempt())
	}
	switch jobKind(entry) {
	case "prepare", "survey":
		return "Prepare"
	case "plan":
		return "Plan"
	case "execute", "inspect":
		return "Execute"
	case "review":
		return "Review"
	case "summarise":
		return "Summarise"
	case "deliver", "publish":
		return "Deliver"
	default:
		return "Verify"
	}
}

func (t *timeline) add(entry *pb.TrajectoryEntry) {
	if entry.GetInherited() || entry.GetUserMessage() != nil || t.ended {
		return
	}
	// Entries are in the order of their storing, whatever their writers' clocks say.
	now := latest(t.End, entry.GetTime().AsTime())
	t.End = now
	if state := entry.GetState(); state != nil {
		t.enter(state.GetState(), now)
		return
	}
	j := t.jobOf(entry)
	switch {
	case entry.GetWork() == pb.TrajectoryEntry_WORK_STARTED && j.held:
		j.doing = interrupted
	case entry.GetPrompt() != nil, entry.GetToolResult() != nil && j.calls == 0:
		j.doing = own
	}
	t.draw(j.lane, j.doing, j.id, j.since, now)
	j.since, t.newest = now, j.lane
	switch entry.GetWork() {
	case pb.TrajectoryEntry_WORK_FINISHED, pb.TrajectoryEntry_WORK_CANCELLED:
		t.open = slices.DeleteFunc(t.open, func(other *job) bool { return other == j })
		t.free[entry.GetAttempt()] = now
	case pb.TrajectoryEntry_WORK_PARKED:
		j.held, j.doing = false, parked
	case pb.TrajectoryEntry_WORK_HANDED_BACK:
		j.held, j.doing = false, queued
	default:
		j.held = true
		j.doing = t.next(j, entry)
	}
}

// jobOf opens one for a job's first entry. It has been queued until then.
func (t *timeline) jobOf(entry *pb.TrajectoryEntry) *job {
	for _, j := range t.open {
		if j.id == entry.GetJob() {
			return j
		}
	}
	j := &job{id: entry.GetJob(), lane: laneOf(entry), since: t.ready(entry.GetAttempt()), doing: queued}
	t.attemptOf[j.lane] = entry.GetAttempt()
	t.open = append(t.open, j)
	return j
}

// next is what a job's worker turns to after an entry.
func (t *timeline) next(j *job, entry *pb.TrajectoryEntry) activity {
	switch {
	case entry.GetReply() != nil:
		j.calls = len(entry.GetReply().GetToolCalls())
	case entry.GetToolResult() != nil:
		j.calls = max(0, j.calls-1)
	}
	kind := jobKind(entry)
	switch {
	case kind == "prepare" || kind == "check" || kind == "prove" || kind == "execute" && j.calls > 0 && t.hasSandbox:
		return sandbox
	case entry.GetRole() != "" && j.calls == 0 && entry.GetReply() == nil:
		return model
	}
	return own
}

// ready is since when a new job can have been queued. An attempt does not wait for the others, but the run waits for them all.
func (t *timeline) ready(attempt uint32) (since time.Time) {
	for other, free := range t.free {
		if attempt == 0 || other == 0 || other == attempt {
			since = latest(since, free)
		}
	}
	return since
}

func (t *timeline) enter(state pb.RunState, now time.Time) {
	waits := slices.Contains(runs.WaitingStates, state)
	t.ended = slices.Contains(runs.FinalStates, state)
	switch {
	case state == pb.RunState_RUN_STATE_CANCELLED:
		t.stop(interrupted, nextJobLane, now)
	case t.ended:
		t.stop(interrupted, t.newest, now)
	case !t.waiting.IsZero():
		t.draw(peopleLane, person, "", t.waiting, now)
		t.waiting = time.Time{}
		t.free[0] = now
	case waits:
		t.idle(t.newest, now)
	}
	if waits {
		t.waiting = now
	}
}

// idle accounts for a wait that no job's start has ended.
func (t *timeline) idle(lane string, now time.Time) {
	if len(t.open) == 0 {
		t.draw(lane, queued, "", t.ready(0), now)
	}
}

// stop ends all that is under way. What a worker has done since its last entry is not known, and is drawn as unknown.
func (t *timeline) stop(unknown activity, idleLane string, now time.Time) {
	if t.waiting.IsZero() {
		t.idle(idleLane, now)
	} else {
		t.draw(peopleLane, person, "", t.waiting, now)
	}
	for _, j := range t.open {
		if j.held {
			j.doing = unknown
		}
		t.draw(j.lane, j.doing, j.id, j.since, now)
	}
}

// finish brings a run that has not ended up to now, and lays out the chart.
func (t *timeline) finish(now time.Time) {
	if !t.ended {
		t.End = latest(t.End, now)
		t.stop(unrecorded, nextJobLane, t.End)
	}
	t.layOut()
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
