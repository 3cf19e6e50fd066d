package prove

import (
	"testing"

	"github.com/stretchr/testify/assert"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/executor/internal/check"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func TestTestsSayNothingAfterAFailedBuildOrAKilledPod(t *testing.T) {
	build := &workerv1.ProofCheck{Command: "make build"}
	linter := &workerv1.ProofCheck{Command: "ruff check ."}
	killed := &check.Capture{Exit: sandbox.KilledWhole()}
	red := &check.Capture{Exit: &guestv1.Exit{Code: 1}}

	assert.True(t, spoilsTests(build, red))
	assert.False(t, spoilsTests(linter, red))
	assert.True(t, spoilsTests(linter, killed))
}
