package runs

import (
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// KindWord names a kind of job, as in "execute".
func KindWord(kind pb.JobKind) string { return Word(kind, "JOB_KIND_") }

// Inherits reports whether the current plan was begun in another run, whose conversation the executor carries on.
func Inherits(record *pb.Record) bool {
	run := record.GetRun()
	return record.GetInherited() != nil && run.GetFork().GetPlan() == Plan(run).GetNumber()
}

// Jobs are those that a run waits for.
func Jobs(record *pb.Record) (jobs []*pb.Job) {
	if record.GetJob() != nil {
		return []*pb.Job{record.GetJob()}
	}
	for _, lane := range record.GetLanes() {
		if lane.GetEnding() == nil {
			jobs = append(jobs, lane.GetJob())
		}
	}
	return jobs
}

// ForJob gives the record as a job sees it, or nil if the run does not wait for that job.
func ForJob(record *pb.Record, job string) *pb.Record {
	if record.GetJob().GetId() == job {
		return record
	}
	for _, lane := range record.GetLanes() {
		if lane.GetEnding() == nil && lane.GetJob().GetId() == job {
			return InLane(record, lane)
		}
	}
	return nil
}

// InLane gives a copy of the record, as it would be if one attempt were the only one.
func InLane(record *pb.Record, lane *pb.Lane) *pb.Record {
	record, lane = proto.CloneOf(record), proto.CloneOf(lane)
	record.Lanes = nil
	record.Job = lane.GetJob()
	record.Changes = lane.GetChanges()
	record.Execution = lane.GetExecution()
	record.Checks = lane.GetChecks()
	record.Conversation = lane.GetConversation()
	record.Run.Baseline = lane.GetBaseline()
	record.Run.Diff = lane.GetDiff()
	record.Run.Verdict = lane.GetVerdict()
	record.Run.MessagesRead = lane.GetMessagesRead()
	Plan(record.GetRun()).Steps = lane.GetSteps()
	return record
}
