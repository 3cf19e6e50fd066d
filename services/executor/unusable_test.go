package executor_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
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
	assert.True(t, stop.GetBackendFault())
	assert.Regexp(t, "^no Docker engine answers", stop.GetReason())
}

// fullCluster is a back end whose quota is used up.
type fullCluster struct{ executor.Backend }

func (fullCluster) Open(context.Context, sandbox.Spec) (*sandbox.Box, error) {
	return nil, &sandbox.UnusableError{Reason: "exceeded quota", Transient: true}
}

func TestAProofWaitsForAFullQuota(t *testing.T) {
	store := jobtest.NewStore(t)
	worker := executor.Executor{
		Sources:  store.Sources,
		Backends: map[pb.Sandbox]executor.Backend{pb.Sandbox_SANDBOX_KUBERNETES: fullCluster{}},
	}
	plan := &workerv1.ProofPlan{Hunks: []*workerv1.HunkPlan{{Undos: []*workerv1.Mutant{{}}}}}
	stored, err := store.Bus.PutMessage(t.Context(), "plan", plan)
	require.NoError(t, err)
	prove := func(required bool, claimed time.Time) (*pb.JobResult, error) {
		run := &pb.Run{
			Source:  store.FilesOnly(t, testbed.Files{"a": "old"}),
			Verdict: &pb.Verdict{HunkProof: &pb.Proof{Hunks: []*pb.Hunk{{Path: "a"}}, NotTried: 1}},
			Spec: &pb.RunSpec{
				Environment:  &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_KUBERNETES},
				Limits:       &pb.Limits{ProofTime: durationpb.New(time.Hour)},
				RequireProof: required,
			},
		}
		work := store.Work(t, &pb.Record{Run: run, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_PROVE, ProofPlan: stored}})
		for range 2 {
			require.NoError(t, work.Journal.Append(t.Context(), &pb.Entry{Body: &pb.Entry_Claim{Claim: new(pb.Claim)}}))
		}
		work.Journal.Entries()[0].Time = timestamppb.New(claimed)
		return worker.Handle(t.Context(), work)
	}

	yesterday := time.Now().Add(-24 * time.Hour)
	_, err = prove(false, time.Now())
	assert.True(t, queue.Parked(err), err)
	_, err = prove(true, yesterday)
	assert.True(t, queue.Parked(err), err)
	result, err := prove(false, yesterday)
	require.NoError(t, err)
	assert.Contains(t, result.GetProof().GetHunks()[0].GetReason(), "exceeded quota")
}
