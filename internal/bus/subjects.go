package bus

import (
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// The services. Each has a queue, and can be given the right to write the journals of its own jobs alone.
const (
	Gateway  = "gateway"
	Planner  = "planner"
	Executor = "executor"
	Verifier = "verifier"
)

// Services is all four.
var Services = []string{Gateway, Planner, Executor, Verifier}

// ServiceOf names the service that does a kind of job.
func ServiceOf(kind pb.JobKind) string {
	switch kind {
	case pb.JobKind_JOB_KIND_CHOOSE, pb.JobKind_JOB_KIND_PLAN, pb.JobKind_JOB_KIND_SUMMARISE:
		return Planner
	case pb.JobKind_JOB_KIND_PREPARE, pb.JobKind_JOB_KIND_EXECUTE, pb.JobKind_JOB_KIND_CHECK, pb.JobKind_JOB_KIND_PROVE:
		return Executor
	case pb.JobKind_JOB_KIND_SURVEY, pb.JobKind_JOB_KIND_VERIFY, pb.JobKind_JOB_KIND_REVIEW:
		return Verifier
	default:
		return Gateway
	}
}

// Publisher is the gateway's second queue. Its jobs wait on git hosts, and so take no slot from the others.
const Publisher = "publisher"

// Queues are all that carry jobs.
var Queues = []string{Gateway, Planner, Executor, Verifier, Publisher}

// QueueOf names the queue that carries a kind of job.
func QueueOf(kind pb.JobKind) string {
	if kind == pb.JobKind_JOB_KIND_PUBLISH || kind == pb.JobKind_JOB_KIND_PROPOSE {
		return Publisher
	}
	return ServiceOf(kind)
}

// Subjects that span runs.
const (
	Everything = "greenlight.run.>"
	States     = "greenlight.run.*.state"
	Results    = "greenlight.run.*.*.*.result"
	Cancels    = "greenlight.run.*.*.*.cancel"
)

// RunSubjects matches a run's state and all its journals.
func RunSubjects(run string) string { return "greenlight.run." + run + ".>" }

// StateSubject holds a run's records.
func StateSubject(run string) string { return "greenlight.run." + run + ".state" }

// JournalSubject holds one kind of a job's entries. The kind "*" matches all.
func JournalSubject(job *pb.Job, kind string) string {
	return "greenlight.run." + job.GetRunId() + "." + ServiceOf(job.GetKind()) + "." + job.GetId() + "." + kind
}

// Address returns the run that a subject belongs to, and the job if it is a journal's.
func Address(subject string) (run, job string) {
	tokens := strings.Split(subject, ".")
	if len(tokens) > 4 {
		job = tokens[4]
	}
	return tokens[2], job
}

// Stored is where NATS tells, once it is on disk, of each message under a run's subject. Such word can be lost.
func Stored(subject string) string {
	return strings.Replace(subject, "greenlight.run.", "greenlight.stored.", 1)
}

// QueueSubject holds a tenant's messages in one queue.
func QueueSubject(queue, tenant string) string { return "greenlight.queue." + queue + "." + tenant }

// BacklogSubject holds a tenant's jobs until it is their turn to join a queue.
func BacklogSubject(queue, tenant string) string { return "greenlight.backlog." + queue + "." + tenant }

// SweepSubject holds what is to be removed after one length of time, and so is in the order in which it is due.
func SweepSubject(after string) string { return "greenlight.sweep." + after }

// IndexSubject holds that a run has "begun", or the short form of one that has "ended".
func IndexSubject(run, event string) string { return "greenlight.index." + run + "." + event }

// TokenSubject holds a bearer token's hash.
func TokenSubject(id string) string { return "greenlight.token." + id }

// SessionSubject holds the hash of a sign-in link, and then that of the browser's session. No backup has these.
func SessionSubject(id string) string { return "greenlight.session." + id }

// ForgeSubject holds what is remembered of a repository that is followed on its forge.
func ForgeSubject(repository string) string { return "greenlight.forge." + repository }

// FollowerSubject is where the gateway that follows a repository answers that it lives.
func FollowerSubject(follower string) string { return "greenlight.follower.alive." + follower }

// WakeSubject tells that gateway to ask the forge now.
func WakeSubject(repository string) string { return "greenlight.follower.wake." + repository }

// keySubject holds the key that signs evidence. It is among the tokens, which only gateways can read, under an id that none can have.
var keySubject = TokenSubject("evidence-key")

// BlobSubjects matches all that is in a scope.
func BlobSubjects(scope string) string { return "greenlight.blob." + scope + ".>" }
