package bus

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// These subjects are in no stream. A message reaches only those who listen at the time.

// ModelsSubject is where a gateway asks any worker for its endpoint's models.
const ModelsSubject = "greenlight.models"

// OutputSubject carries what a job's model or command is writing, as a WatchRunResponse with no cursor.
func OutputSubject(job *pb.Job) string {
	return "greenlight.output." + job.GetRunId() + "." + ServiceOf(job.GetKind()) + "." + job.GetId()
}

// OutputSubjects matches those of all a run's jobs.
func OutputSubjects(run string) string { return "greenlight.output." + run + ".*.*" }

// ThrowawayOpenSubject is where a service, the planner or the verifier, asks any executor for a throwaway sandbox.
func ThrowawayOpenSubject(service string) string { return "greenlight.throwaway." + service + ".open" }

// ThrowawaySubject is where it uses one, which one executor holds.
func ThrowawaySubject(service, session string) string {
	return "greenlight.throwaway." + service + ".use." + session
}
