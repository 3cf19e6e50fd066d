// Package batch reads a file of tasks, and keeps what the gateway has said of each.
package batch

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
)

// A Task is one line of the file.
type Task struct {
	project.Task
	Line int
	// Content is a digest of what the line says, whatever its spacing and the order of its fields.
	Content string
	// Instance is set for a SWE-bench instance.
	Instance bool
	// Run is the short form of the task's newest run, or nil.
	Run *pb.Run
	// Replaces is the id of a failed run that no longer counts as the task's.
	Replaces string
	// Refused is set if the task could not be started.
	Refused bool
	// Note says why it has no run, or what its run delivered.
	Note string
}

// Digest covers the repository too, so that one file used on two is not taken for done.
func (t *Task) Digest() string { return digest(t.Content, t.Repo) }

// A Batch is tasks and what has become of them.
type Batch struct {
	Name  string
	Tasks []*Task
	// Status is what the gateway last said of the whole.
	Status *pb.Batch
}

// Match gives each task its run, of those that carry the batch's name, newest first.
func (b *Batch) Match(listed []*pb.Run) {
	newest := runs.NewestByTask(listed)
	for _, task := range b.Tasks {
		task.Run = newest[task.ID]
	}
	b.Status = &pb.Batch{Usage: new(pb.Usage), Counts: new(pb.BatchCounts)}
	for _, run := range listed {
		b.Status.Usage = journal.Sum(b.Status.GetUsage(), run.GetUsage())
	}
}

// Pending are the tasks that are still to be started, in the file's order.
func (b *Batch) Pending() []*Task {
	return slices.DeleteFunc(slices.Clone(b.Tasks), func(task *Task) bool { return task.Run != nil || task.Refused })
}

// Update takes in what the gateway says of the task.
func (t *Task) Update(status *pb.BatchTaskStatus) {
	if t.Run == nil || t.Run.GetId() != status.GetRun().GetId() {
		t.Note = status.GetReason()
	}
	t.Run = status.GetRun()
	t.Refused = status.GetState() == pb.BatchTaskState_BATCH_TASK_STATE_REFUSED
}

func digest(values ...any) string {
	encoded, _ := json.Marshal(values) // it sorts the keys of maps
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}
