package batch

import (
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/runs"
)

// A Report is a batch as the API shows it.
type Report struct {
	Batch *pb.Batch
	Tasks []*pb.BatchTaskStatus
}

// Report says where the batch stands. paused means that no process would start its next task.
func (s *State) Report(now time.Time, paused bool) Report {
	batch := &pb.Batch{
		Name:         s.Submission.GetName(),
		Tenant:       s.Submission.GetSubmitter().GetTenant(),
		Submitter:    s.Submission.GetSubmitter().GetName(),
		Settings:     s.Submission.GetSettings(),
		SubmitTime:   s.SubmitTime,
		SubmissionId: s.Submission.GetId(),
		Usage:        new(pb.Usage),
		Counts:       &pb.BatchCounts{Tasks: uint32(len(s.Tasks))},
	}
	decision := Decide(s, now)
	batch.State, batch.Reason = s.stateAndReason(decision, paused)
	batch.Stopped = decision.Exhausted && len(s.Pending) > 0
	others := map[string]bool{}
	for _, member := range s.Members {
		batch.Usage = journal.Sum(batch.GetUsage(), member.GetUsage())
		others[member.GetId()] = true
	}
	report := Report{Batch: batch}
	for _, task := range s.Tasks {
		report.Tasks = append(report.Tasks, task.status())
		task.addTo(batch.GetCounts())
		delete(others, task.Run.GetId())
	}
	batch.Counts.OtherRuns = uint32(len(others))
	return report
}

func (s *State) stateAndReason(decision Decision, paused bool) (state pb.BatchState, reason string) {
	reason = decision.Reason
	starting := decision.Start != nil
	switch {
	case decision.Exhausted && s.allEnded():
		return pb.BatchState_BATCH_STATE_ENDED, reason
	case paused && !decision.Exhausted:
		starting = false
		reason = "the batch is paused, with no server or `greenlight batch` command to carry it on"
	case starting && s.Delay != nil:
		starting = !s.Delay.GetNeedsPerson()
		reason = s.Delay.GetReason()
	}
	if starting || s.count(Member.atWork) > 0 {
		return pb.BatchState_BATCH_STATE_WORKING, reason
	}
	return pb.BatchState_BATCH_STATE_WAITING, reason
}

func (t *Task) status() *pb.BatchTaskStatus {
	state := pb.BatchTaskState_BATCH_TASK_STATE_NOT_STARTED
	if t.Run != nil {
		state = pb.BatchTaskState_BATCH_TASK_STATE_STARTED
	} else if t.Refusal != "" {
		state = pb.BatchTaskState_BATCH_TASK_STATE_REFUSED
	}
	return &pb.BatchTaskStatus{Id: t.GetId(), State: state, Run: t.Run, Reason: t.Refusal}
}

func (t *Task) addTo(counts *pb.BatchCounts) {
	switch {
	case t.Refusal != "":
		counts.Refused++
	case t.Run == nil:
		counts.NotStarted++
	case runs.Working(t.Run):
		counts.Working++
	case runs.Waiting(t.Run):
		counts.Waiting++
	case t.Run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED:
		counts.Succeeded++
	default:
		counts.Unsuccessful++
	}
}
