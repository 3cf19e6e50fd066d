package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/greenlight/greenlight/internal/testbed"
)

// verification times `verify` from its start to its exit, on a prepared image, against the checks that it must run.
func verification() {
	const checkTime = 3 * time.Second
	repo, data := newRepo(100), newDir()
	check(os.WriteFile(filepath.Join(repo, "log"), []byte("changed"), 0o644))
	timed(command(repo, "git", "-c", "user.name=Bench", "-c", "user.email=bench@localhost", "commit", "-qam", "Change"))
	verify := func(slots string) time.Duration {
		// A new check has no baseline yet.
		return timed(command(repo, *program, "verify", "HEAD~1..HEAD", "--image", testbed.FullImage, "--check", "sleep 3 # "+rand.Text(),
			"--slots", slots, "--data-dir", data))
	}
	verify("1")
	inTurn := median(3, func() time.Duration { return verify("1") })
	sideBySide := median(3, func() time.Duration { return verify("4") })
	row("`verify` with no proof, beyond its two check runs", "5 s", "%s", inY(inTurn-2*checkTime))
	row("… side by side, beyond one", "5 s", "%s", inY(sideBySide-checkTime))
}
