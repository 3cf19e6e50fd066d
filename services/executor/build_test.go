package executor_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

var errNoted = errors.New("the build has been noted")

// A buildNoter is a back end that only notes which hosts a build may reach.
type buildNoter struct {
	executor.Local
	hosts []string
}

func (n *buildNoter) Open(_ context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	n.hosts = spec.Build.Proxy.(*environment.Egress).Hosts
	return nil, errNoted
}

// An executor may have to build what the baseline found built, and so saw reach no host.
func TestOnlyABuildThatHoldsTheChangeIsKeptToKnownHosts(t *testing.T) {
	store := jobtest.NewStore(t)
	source := store.Source(t, files{"ci/Dockerfile": "FROM a", "dev/file": "", "src/a.txt": ""})
	for changed, hosts := range map[string]string{"src/a.txt": "*", "dev/file": "known.example", "ci/Dockerfile": "known.example"} {
		built := &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_DOCKER, Dockerfile: "ci/Dockerfile", Build: &pb.BuildOptions{Context: "dev"}}
		spec := &pb.RunSpec{Environment: built, AllowHosts: []string{"known.example"}, Checks: []string{"true"}, Limits: jobtest.Limits()}
		changes := store.Put(t, []*pb.Change{{Path: changed, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("new")}})
		job := &pb.Job{Kind: pb.JobKind_JOB_KIND_CHECK, Orders: []*pb.Order{{Purpose: pb.Purpose_PURPOSE_WORK, Changes: changes}}}
		noter := new(buildNoter)
		worker := executor.Executor{Sources: store.Sources, Backends: map[pb.Sandbox]executor.Backend{built.GetSandbox(): noter}}

		_, err := worker.Handle(t.Context(), store.Work(t, &pb.Record{Run: &pb.Run{Source: source, Spec: spec}, Job: job}))
		require.ErrorIs(t, err, errNoted)
		require.Equal(t, []string{hosts}, noter.hosts, changed)
	}
}
