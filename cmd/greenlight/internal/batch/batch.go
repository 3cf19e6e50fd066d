// Package batch reads a file of tasks, and works out from their runs which may start, and with what limits.
// It stores nothing: a batch is the runs that carry its name.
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

// The labels of a batch's runs.
const (
	NameLabel = "batch"
	TaskLabel = "batch.task"
	// DigestLabel tells whether a line has been edited since its run started.
	DigestLabel = "batch.digest"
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
	Name   string
	Tasks  []*Task
	Budget Amount
	// runs are all that carry the name, with those of lines that are gone.
	runs []*pb.Run
}

// Key is the idempotency key of a task's next run.
func (b *Batch) Key(task *Task) string { return "batch " + digest(b.Name, task.ID, task.Replaces) }

// Update takes in the runs that carry the batch's name, newest first.
func (b *Batch) Update(listed []*pb.Run) {
	newest := map[string]*pb.Run{}
	for _, run := range slices.Backward(listed) {
		if labels := run.GetSpec().GetLabels(); labels[DigestLabel] != "" {
			newest[labels[TaskLabel]] = run
		}
	}
	for _, task := range b.Tasks {
		if run := newest[task.ID]; run != nil && run.GetId() != task.Replaces {
			if task.Run == nil {
				task.Refused, task.Note = false, ""
			}
			task.Run = run
		}
	}
	b.runs = listed
}

// Pending are the tasks that are still to be started, in the file's order.
func (b *Batch) Pending() []*Task {
	return slices.DeleteFunc(slices.Clone(b.Tasks), func(task *Task) bool { return task.Run != nil || task.Refused })
}

// AtWork counts the batch's runs that go on without a person.
func (b *Batch) AtWork() (n int) {
	for _, run := range b.runs {
		if runs.Working(run) {
			n++
		}
	}
	return n
}

// Others counts the batch's runs that are no task's: those that were replaced, or whose line is gone.
func (b *Batch) Others() int {
	n := len(b.runs)
	for _, task := range b.Tasks {
		if task.Run != nil {
			n--
		}
	}
	return n
}

// Usage is what all the batch's runs have spent.
func (b *Batch) Usage() *pb.Usage {
	total := new(pb.Usage)
	for _, run := range b.runs {
		total = journal.Sum(total, run.GetUsage())
	}
	return total
}

func digest(values ...any) string {
	encoded, _ := json.Marshal(values) // it sorts the keys of maps
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}
