package runs

import (
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// The labels of a batch's runs.
const (
	BatchLabel = "batch"
	TaskLabel  = "batch.task"
	// DigestLabel tells whether a task has been edited since its run started.
	DigestLabel = "batch.digest"
)

// IsBatchLabel reports whether a label's key is one that only a batch gives to its tasks.
func IsBatchLabel(key string) bool {
	return key == BatchLabel || strings.HasPrefix(key, BatchLabel+".")
}

// NewestByTask gives each task's newest run, of a batch's runs that are listed newest first.
func NewestByTask(listed []*pb.Run) map[string]*pb.Run {
	newest := map[string]*pb.Run{}
	for _, run := range slices.Backward(listed) {
		labels := run.GetSpec().GetLabels()
		if labels[DigestLabel] != "" {
			newest[labels[TaskLabel]] = run
		}
	}
	return newest
}

// Retryable reports whether a task whose run this is may be given another.
func Retryable(run *pb.Run) bool {
	return run.GetState() == pb.RunState_RUN_STATE_FAILED || run.GetState() == pb.RunState_RUN_STATE_CANCELLED
}
