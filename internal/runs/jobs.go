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
		return withProof(record.GetJob(), record.GetProving())
	}
	for _, lane := range record.GetLanes() {
		if lane.GetEnding() == nil {
			jobs = append(jobs, withProof(lane.GetJob(), lane.GetProving())...)
		}
	}
	return jobs
}

func withProof(job, proving *pb.Job) []*pb.Job {
	if proving == nil {
		return []*pb.Job{job}
	}
	return []*pb.Job{job, proving}
}

// ForJob gives the record as a job sees it, or nil if the run does not wait for that job.
func ForJob(record *pb.Record, job string) *pb.Record {
	if record.GetJob().GetId() == job {
		return record
	}
	if record.GetProving().GetId() == job {
		record = proto.CloneOf(record)
		record.Job, record.Proving = record.GetProving(), nil
		return record
	}
	for _, lane := range record.GetLanes() {
		if lane.GetEnding() == nil && (lane.GetJob().GetId() == job || lane.GetProving().GetId() == job) {
			return ForJob(InLane(record, lane), job)
		}
	}
	return nil
}

// InLane gives a copy of the record, as it would be if one attempt were the only one.
func InLane(record *pb.Record, lane *pb.Lane) *pb.Record {
	record, lane = proto.CloneOf(record), proto.CloneOf(lane)
	record.Lanes = nil
	record.Job = lane.GetJob()
	record.Proving = lane.GetProving()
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
