package executor_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor"
)

func TestAMissingEngineIsNotLaidToTheWork(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	store := jobtest.NewStore(t)
	worker := executor.Executor{
		Sources:  store.Sources,
		Backends: map[pb.Sandbox]executor.Backend{pb.Sandbox_SANDBOX_DOCKER: new(executor.Docker)},
	}
	run := &pb.Run{
		Source: store.FilesOnly(t, testbed.Files{"a": "old"}),
		Spec:   &pb.RunSpec{Environment: &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_DOCKER, Image: "any"}},
	}
	changes := store.Put(t, []*pb.Change{{Path: "a", Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("new")}})
	job := &pb.Job{Kind: pb.JobKind_JOB_KIND_CHECK, Orders: []*pb.Order{{Purpose: pb.Purpose_PURPOSE_WORK, Changes: changes}}}

	_, err := worker.Handle(t.Context(), store.Work(t, &pb.Record{Run: run, Job: job}))
	stop := queue.Stopped(t.Context(), err)
	assert.Equal(t, pb.Cause_CAUSE_SETUP, stop.GetCause())
	assert.Regexp(t, "^"+runs.BackendFaultPrefix+"no Docker engine answers", stop.GetReason())
}
