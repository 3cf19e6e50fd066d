package bus

// These subjects are in no stream. A message reaches only those who listen at the time.

// ModelsSubject is where a gateway asks any worker for its endpoint's models.
const ModelsSubject = "greenlight.models"

// OutputSubject carries what a job's model or command is writing. Address reads it as it does a journal's.
func OutputSubject(run, job string) string {
	return "greenlight.output." + run + "." + ServiceOf(job) + "." + job
}

// OutputSubjects matches those of all a run's jobs.
func OutputSubjects(run string) string { return "greenlight.output." + run + ".*.*" }
