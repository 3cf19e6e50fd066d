package tests

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestATenantsSourcesCountOnceAndGoWithTheirRuns(t *testing.T) {
	s := greet()
	s.Planner = slices.Repeat(s.Planner, 4)
	w := newWorld(t, greeting, s)
	w.cli("serve", "--max-stored", "lots").exits(2).says("--max-stored must be a size")
	server, address := w.startServer("--max-stored", "1m", "--retention", "1ms")
	w.set("GREENLIGHT_SERVER=" + address)
	red, blue := w.as(w.token("ann", "admin", "--tenant", "red")), w.as(w.token("bob", "admin", "--tenant", "blue"))
	w.repo.Commit(files{"large": noise(300 << 10)}) // the archive has it twice: as a file, and in the history
	first, second := red.json(3, "run", "Greet").GetId(), red.json(3, "run", "Greet").GetId()

	w.repo.Commit(files{"other": "makes it another source\n"})
	red.cli("run", "Greet").exits(2).says("the tenant red stores", "would take it over its limit of 1MiB")
	blue.cli("run", "Greet").exits(3)

	for _, id := range []string{first, second} {
		red.cli("reject", id).exits(4)
		server.await("run removed")
	}
	red.cli("run", "Greet").exits(3)
}

func TestATenantOverItsLimitCanDeliverButNotAddWork(t *testing.T) {
	s := doing([]string{"greeting"}, write("greeting", strings.Repeat("hello\n", 20_000)))
	s.Planner = slices.Repeat(s.Planner, 2)
	w := newWorld(t, greeting, s)
	address := w.useServer("--max-stored", "300k")
	paused := w.json(3, "run", "Greet", "--yes", "--max-model-calls", "1").GetId()
	large := w.json(3, "run", "Greet", "--auto-approve", "plan")
	require.Greater(t, large.GetStoredBytes(), uint64(300<<10))

	api, ctx := w.dial(address)
	require.Equal(t, "ResourceExhausted STORED_BYTES", refusal(api.CreateRun(ctx, question())))
	w.cli("fork", large.GetId(), "--step", "0").exits(2).says("over its limit")
	w.cli("continue", paused).exits(2).says("over its limit")
	w.cli("approve", large.GetId()).exits(0)
	w.cli("cancel", paused).exits(4)
}

func TestABatchPausesAtItsTenantsLimit(t *testing.T) {
	w := greeters(t)
	w.useServer("--max-stored", "1k")
	w.cli("batch", w.tasks("a", "b"), "--yes").exits(3).says("its limit of 1KiB")
}
