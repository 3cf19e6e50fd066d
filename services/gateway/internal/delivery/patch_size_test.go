package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestASmallPatchThatStandsForTooMuchIsRefusedBeforeGitRuns(t *testing.T) {
	var block strings.Builder
	for n := range 30_000 {
		block.WriteString("\x00" + string(rune(n)))
	}
	repo := testbed.NewRepo(t, testbed.Files{"data": block.String()})
	repo.Commit(testbed.Files{"data": block.String() + "more"})
	small := repo.Git("diff", "--binary", "HEAD^", "HEAD") + "\n"
	size, err := deltaResultSize(binaryHunk.FindStringSubmatch(small)[3])
	require.NoError(t, err)
	require.EqualValues(t, block.Len()+len("more"), size)
	require.NoError(t, checkExpansion(small))

	const nineGiB = "GIT binary patch\ndelta 6\nLc${Nw00I>N2QUIA\n"
	require.ErrorIs(t, checkExpansion(nineGiB), tree.ErrTooLarge)
	require.ErrorIs(t, checkExpansion("GIT binary patch\nliteral 9000000000\n"), tree.ErrTooLarge)
	require.ErrorContains(t, checkExpansion(strings.Repeat("\ncopy from data", maxCopies+1)), "copies over")
}
