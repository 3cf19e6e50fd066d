package runs

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// jobPart is one of the three parts of an id such as "7-execute-2". The last is there only in one of several attempts.
func jobPart(job string, n int) string { return strings.SplitN(job+"--", "-", 4)[n] }

// JobNumber is the place of a job among its run's, from its id.
func JobNumber(job string) uint32 {
	n, _ := strconv.ParseUint(jobPart(job, 0), 10, 32)
	return uint32(n)
}

// JobKind is the word for a job's kind, such as "execute".
func JobKind(job string) string { return jobPart(job, 1) }

// JobAttempt is the number of the attempt that a job belongs to, or zero.
func JobAttempt(job string) uint32 {
	n, _ := strconv.ParseUint(jobPart(job, 2), 10, 32)
	return uint32(n)
}

// InheritedJob stands, among the jobs that one resumes, for the conversation that a fork took over.
const InheritedJob = "inherited"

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
	record.Run.Baseline = lane.GetBaseline()
	record.Run.Diff = lane.GetDiff()
	record.Run.Verdict = lane.GetVerdict()
	Plan(record.GetRun()).Steps = lane.GetSteps()
	return record
}
