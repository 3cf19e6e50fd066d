package executor_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/jobtest"
)

func TestInALargeRepositoryNoChangeOrNoticeIsMissed(t *testing.T) {
	store := jobtest.NewStore(t)
	f := newFixture(t, store)
	base := files{"src/a.txt": "one\n", "other": "untouched\n"}
	for n := range 2000 {
		base[fmt.Sprint("data/", n)] = ""
	}
	f.run.Source = store.Source(t, base)

	execution := f.execute(command("echo spoilt > other; echo two > src/a.txt"), done, command("cp other src/copy"), done)
	require.Nil(t, execution.GetInterruption())
	changes := files{}
	for _, change := range store.Changes(t, execution.GetChanges()) {
		changes[change.GetPath()] = string(change.GetContent())
	}
	assert.Equal(t, files{"src/a.txt": "two\n", "src/copy": "untouched\n"}, changes)
	requests := f.model.Requests("executor")
	require.Len(t, requests, 4, "the job does not end before the model has read the notice")
	assert.NotContains(t, requests[1].Text(), "were put back: other", "the model did not wait for the scan")
	assert.Contains(t, requests[2].Text(), "were put back: other")
}
