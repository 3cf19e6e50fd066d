package bus

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Formats 1 and 2 kept some facts in the wording of ids, notes and prompts, and listed no revisions.
// Their messages stay on disk as they are, and get the typed fields as they are read. Only this file knows the wording.

// typedFormat is the first that needs none of this.
const typedFormat = 3

const (
	// oldInheritedJob stood first among the jobs that one resumes, for the conversation that a fork took over.
	oldInheritedJob  = "inherited"
	oldFailurePrefix = "trying again after: "
	oldUserPrefix    = "The user "
)

func upgradeRecord(record *pb.Record) {
	upgradeJob(record.GetJob())
	upgradeJob(record.GetPaused())
	upgradeExecution(record.GetExecution())
	for _, job := range record.GetCancelled() {
		upgradeJob(job)
	}
	for _, lane := range record.GetLanes() {
		upgradeJob(lane.GetJob())
		upgradeExecution(lane.GetExecution())
		upgradeExecution(lane.GetEnding().GetExecution())
	}
	listJudgedWork(record)
}

// listJudgedWork makes the work that has a verdict the first revision. Work that is still to be reviewed becomes one afterwards.
func listJudgedWork(record *pb.Record) {
	run := record.GetRun()
	review := pb.JobKind_JOB_KIND_REVIEW
	awaitsReview := record.GetJob().GetKind() == review || record.GetPaused().GetKind() == review
	if run.GetVerdict() == nil || awaitsReview {
		return
	}
	run.Revisions = []*pb.Revision{runs.NextRevision(run, run.GetUpdateTime())}
}

// upgradeJob reads an id such as "7-execute", or "7-execute-2" in the second of several attempts.
func upgradeJob(job *pb.Job) {
	if job == nil || job.GetNumber() > 0 {
		return
	}
	job.Resumes = withoutInherited(job.GetResumes())
	number, rest, hasID := strings.Cut(job.GetId(), "-")
	if !hasID { // it is paused
		return
	}
	kind, attempt, _ := strings.Cut(rest, "-")
	job.Kind = pb.JobKind(pb.JobKind_value["JOB_KIND_"+strings.ToUpper(kind)])
	job.Number = numberOrZero(number)
	job.Attempt = numberOrZero(attempt)
}

// upgradeQueuedJob reads the time of the run's creation, which stood in the note.
func upgradeQueuedJob(job *pb.Job) {
	upgradeJob(job)
	created, err := time.Parse(time.RFC3339Nano, job.GetNote())
	if err == nil {
		job.Note, job.RunCreateTime = "", timestamppb.New(created)
	}
}

func upgradeEntry(entry *pb.Entry, job string) {
	entry.Job = &pb.Job{Id: job}
	upgradeJob(entry.GetJob())
	upgradeExecution(entry.GetResult().GetExecution())
	failure, failed := strings.CutPrefix(entry.GetNote().GetText(), oldFailurePrefix)
	if failed {
		entry.Failure = failure
	}
	if strings.HasPrefix(entry.GetPrompt().GetText(), oldUserPrefix) {
		entry.GetPrompt().FromUser = true
	}
}

func upgradeExecution(execution *pb.Execution) {
	if execution != nil {
		execution.Conversation = withoutInherited(execution.GetConversation())
	}
}

func withoutInherited(jobs []string) []string {
	return slices.DeleteFunc(jobs, func(job string) bool { return job == oldInheritedJob })
}

func numberOrZero(text string) uint32 {
	number, _ := strconv.ParseUint(text, 10, 32)
	return uint32(number)
}
