package upkeep

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/greenlight/greenlight/internal/telemetry"
)

const (
	housekeepingInterval = 30 * time.Second
	// pruneTimeout bounds the first round, which a command that hosts the gateway for a moment waits for.
	pruneTimeout = 2 * time.Second
	// staleTime is far longer than any job or call of a gateway keeps a temporary file.
	staleTime = 6 * time.Hour
)

// Housekeeping looks after this process's own disk and memory. Every gateway does it for itself, so it needs no timer.
type Housekeeping struct {
	// Copies are this machine's copies of sources, which another gateway may have removed from the store.
	Copies interface{ Prune(context.Context) error }
	Index  interface{ Refresh(context.Context) error }
	Log    *slog.Logger
}

// Serve makes a round now and then, until ctx ends.
func (h Housekeeping) Serve(ctx context.Context) {
	complain := telemetry.Complaint(h.Log, "cannot remove old sources; trying again")
	pruning, stop := context.WithTimeout(context.WithoutCancel(ctx), pruneTimeout)
	defer stop()
	for {
		complain(h.Copies.Prune(pruning))
		removeStaleTemps(os.TempDir())
		_ = h.Index.Refresh(ctx) // whoever uses the index next meets the same failure
		select {
		case <-time.After(housekeepingInterval):
			pruning = ctx
		case <-ctx.Done():
			return
		}
	}
}

var gatewayTemp = regexp.MustCompile(`^greenlight-(upload|clone|source|commit)-\d+$`)

// removeStaleTemps removes the copies of code that a gateway which was killed has left in a temporary folder.
func removeStaleTemps(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !gatewayTemp.MatchString(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > staleTime {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // it may be another user's
		}
	}
}
