package source_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestAPatchMustGiveTheAttestedTree(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "one\n"})
	base := repo.Git("rev-parse", "HEAD")
	repo.Commit(testbed.Files{"a": "two \n"})
	repo.Git("config", "apply.whitespace", "fix")
	patch, want := repo.Git("diff", base, "HEAD")+"\n", repo.Git("rev-parse", "HEAD^{tree}")
	rebuild := func(patch, tree string) error {
		run := &pb.Run{Source: &pb.Source{Head: base, Base: base}, Diff: &pb.Diff{Tree: tree}}
		return source.Rebuild(t.Context(), repo.Dir, &pb.Evidence{Run: run, Patch: []byte(patch)}, nil, io.Discard)
	}
	before := fingerprint(t, repo.Dir)
	require.NoError(t, rebuild(patch, want))
	for _, other := range []string{"", "no patch\n", repo.Git("diff", "HEAD", base) + "\n"} {
		require.ErrorIs(t, rebuild(other, want), source.ErrOtherTree)
	}
	require.Equal(t, before, fingerprint(t, repo.Dir))
}
