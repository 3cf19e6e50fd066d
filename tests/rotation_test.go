package tests

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOldEvidenceVerifiesAfterTheKeyIsRotated(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.cli("evidence", "--rotate-key").exits(2).says("nothing is stored")
	run := w.json(0, "run", "Greet", "--yes")
	recheck := func(w *world, file string) outcome { return w.cli("recheck", file, "--dry-run", "--sandbox", "local") }
	old, withOldKey := w.evidence(run), w.stranger()

	w.cli("evidence", "--rotate-key").exits(0).says("still verifies")
	renewed, withBothKeys := w.evidence(run), w.stranger()
	require.NotEqual(t, w.contentOf(old), w.contentOf(renewed))
	for _, reader := range []*world{w, withBothKeys} {
		recheck(reader, old).exits(0)
		recheck(reader, renewed).exits(0)
	}
	recheck(withOldKey, renewed).exits(1).says("the file names the key")

	w.cli("evidence", "--distrust-old-keys").exits(2).says("needs --rotate-key")
	w.cli("evidence", "--rotate-key", "--distrust-old-keys").exits(0)
	recheck(w, old).exits(1).says("the file names the key")
	recheck(w, w.evidence(run)).exits(0)
}
