// Package backend holds what the implementations of sandbox.Backend, one to a folder below it, have in common.
// Its tests are the contract suite that each of them must pass.
package backend

import (
	"fmt"
	"time"

	"github.com/docker/go-units"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// SpareWorkspace is where the repository goes in an image that has no room for it in the usual place.
const SpareWorkspace = "/greenlight-workspace"

// The bounds on the outcomes of setup that are kept, whether as images or as layers.
const (
	// MaxPrepared is the bytes that they may add, in all, to the images that they were made from.
	MaxPrepared = 20 << 30
	// UnheldTime is how long one stays that no run holds, such as one from `greenlight init`, for a run to take up.
	UnheldTime = 24 * time.Hour
)

// SetupCapabilities are what package managers need to own files and drop to other users.
var SetupCapabilities = []string{
	"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETFCAP", "SYS_CHROOT", "AUDIT_WRITE",
}

// OverDisk is the sandbox.ErrDisk for a limit in bytes.
func OverDisk(limit int64) error {
	return fmt.Errorf("%w of %s, which the operator sets with --disk", sandbox.ErrDisk, units.BytesSize(float64(limit)))
}
