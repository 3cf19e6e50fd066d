// Package batch starts lists of tasks in order, a few at a time and under one budget.
//
// A batch is a log, and the runs that carry its name. NewState joins the two, and Decide says what follows; both are pure.
// A task starts by an append to the log, made only if the log is as it was read. So no two gateways spend the same budget.
package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A Member is one of the runs that carry a batch's name, in its short form.
type Member struct {
	*pb.Run
	// Settling is set for a cancelled run whose last spending is not counted yet. It has its limits then.
	Settling bool
}

func (m Member) ended() bool  { return runs.Final(m.Run) && !m.Settling }
func (m Member) atWork() bool { return runs.Working(m.Run) || m.Settling }

// A Task is one of the list, and what has become of it.
type Task struct {
	*storev1.ManifestTask
	// Run is nil until it has started.
	Run *pb.Run
	// Refusal says why its run could not be created.
	Refusal string
}

// A State is all that is known of a batch.
type State struct {
	Submission *storev1.BatchSubmission
	SubmitTime *timestamppb.Timestamp
	Tasks      []*Task
	// Pending are the tasks that are yet to start, in order.
	Pending []*Task
	// Members has the runs that have passed their retention too.
	Members []Member
	// Expiry is when the submitter's OIDC token ends, or nil.
	Expiry *timestamppb.Timestamp
	// Each of these is nil unless the log has it.
	Delay *storev1.BatchDelay
	Stop  *storev1.BatchStop
	End   *storev1.BatchEnd

	starts   map[string]*storev1.BatchStart
	refusals map[string]string
	// spent holds the ended runs whose spending is in the log, by id.
	spent map[string]*pb.Run
}

// NewState joins a batch's log with its runs, which are listed newest first and after the log was read.
func NewState(entries []*storev1.BatchEntry, manifest *storev1.BatchManifest, listed []Member) *State {
	s := readLog(entries)
	byID := map[string]*pb.Run{}
	listedRuns := make([]*pb.Run, len(listed))
	for i, member := range listed {
		byID[member.GetId()] = member.Run
		listedRuns[i] = member.Run
	}
	s.Members = slices.Clone(listed)
	addUnlisted := func(member Member) {
		if byID[member.GetId()] == nil {
			byID[member.GetId()] = member.Run
			s.Members = append(s.Members, member)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.spent)) {
		addUnlisted(Member{Run: s.spent[id]})
	}
	newestStart := entries[len(entries)-1].GetStart()
	newest := runs.NewestByTask(listedRuns)
	for _, given := range manifest.GetTasks() {
		task := &Task{ManifestTask: given, Refusal: s.refusals[given.GetId()]}
		start, labelled := s.starts[given.GetId()], newest[given.GetId()]
		switch {
		case task.Refusal != "":
		case start != nil:
			addUnlisted(unlisted(start, start == newestStart))
			task.Run = byID[start.GetRunId()]
			isLater := labelled.GetCreateTime().AsTime().After(task.Run.GetCreateTime().AsTime())
			if isLater && labelled.GetId() != given.GetReplacesRunId() {
				task.Run = labelled // a client that schedules by itself has retried it
			}
		case labelled != nil && labelled.GetId() != given.GetReplacesRunId():
			task.Run = labelled
		case given.GetRunId() != "": // its run has passed its retention, and only the next submission starts it again
			task.Run = cmp.Or(byID[given.GetRunId()], lost(given.GetRunId()))
		default:
			s.Pending = append(s.Pending, task)
		}
		s.Tasks = append(s.Tasks, task)
	}
	return s
}

// expired reports whether the submitter's OIDC token has ended.
func (s *State) expired(now time.Time) bool { return s.Expiry != nil && !now.Before(s.Expiry.AsTime()) }

// readLog gives the part of a state that the log alone holds.
func readLog(entries []*storev1.BatchEntry) *State {
	s := &State{starts: map[string]*storev1.BatchStart{}, refusals: map[string]string{}, spent: map[string]*pb.Run{}}
	for _, entry := range entries {
		switch body := entry.GetBody().(type) {
		case *storev1.BatchEntry_Submission:
			s.Submission = body.Submission
			s.SubmitTime = entry.GetTime()
			s.Expiry = body.Submission.GetSubmitter().GetExpireTime()
		case *storev1.BatchEntry_Start:
			s.starts[body.Start.GetTaskId()] = body.Start
			s.Delay = nil
		case *storev1.BatchEntry_Refusal:
			s.refusals[body.Refusal.GetTaskId()] = body.Refusal.GetReason()
			s.Delay = nil
		case *storev1.BatchEntry_Spending:
			for _, run := range body.Spending.GetRuns() {
				s.spent[run.GetId()] = run
			}
		case *storev1.BatchEntry_Delay:
			s.Delay = body.Delay
		case *storev1.BatchEntry_Renewal:
			s.Expiry = body.Renewal
		case *storev1.BatchEntry_Stop:
			s.Stop = body.Stop
		case *storev1.BatchEntry_End:
			s.End = body.End
		}
	}
	return s
}

// unlisted stands for a run that was started and is not there. That of the newest entry is about to be stored.
// Any other was removed before its end was seen, so it counts as having spent its whole limit.
func unlisted(start *storev1.BatchStart, isNewest bool) Member {
	limit := start.GetLimit()
	if isNewest {
		spec := &pb.RunSpec{Limits: &pb.Limits{MaxCost: limit.GetCost(), MaxTokens: limit.GetTokens()}}
		return Member{Run: &pb.Run{Id: start.GetRunId(), State: pb.RunState_RUN_STATE_PREPARING, Spec: spec}}
	}
	run := lost(start.GetRunId())
	run.Usage = &pb.Usage{Cost: limit.GetCost(), InputTokens: limit.GetTokens(), Estimated: true}
	return Member{Run: run}
}

func lost(id string) *pb.Run {
	return &pb.Run{Id: id, State: pb.RunState_RUN_STATE_FAILED, Reason: "it passed its retention before its end was seen"}
}

func (s *State) count(holds func(Member) bool) (n int) {
	for _, member := range s.Members {
		if holds(member) {
			n++
		}
	}
	return n
}

func (s *State) allEnded() bool { return s.count(Member.ended) == len(s.Members) }

// maxSpendingRuns keeps an entry small.
const maxSpendingRuns = 1000

// unrecorded gives ended runs that retention will remove, and whose spending the log lacks.
func (s *State) unrecorded() (found []*pb.Run) {
	for _, member := range s.Members {
		if member.ended() && member.GetRemoveTime() != nil && s.spent[member.GetId()] == nil && len(found) < maxSpendingRuns {
			found = append(found, &pb.Run{Id: member.GetId(), State: member.GetState(), Usage: member.GetUsage()})
		}
	}
	return found
}
