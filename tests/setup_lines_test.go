package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// generating has a setup whose first line always fails, and whose second makes what the check reads.
var generating = files{
	"source": "s/x/hello/\n", "seed": "x\n", ".gitignore": "made*\n",
	"greenlight.yaml": "setup: |\n  cat optional\n  sed -f source seed > made.new && mv made.new made\n  echo ready\n" +
		"checks: [grep -q hello made]\n",
}

func TestALineOfSetupThatOnlyTheChangeBreaksFailsIt(t *testing.T) {
	w := newWorld(t, generating, changing("source", "s/x\n")).inDocker(testbed.BareImage)
	run := w.json(3, "run", "Reword it", "--yes", "--max-plans", "1")
	assert.Equal(t, pb.Outcome_OUTCOME_FAILED, run.GetVerdict().GetOutcome(), "the check would pass on the old copy")
	assert.Contains(t, run.GetVerdict().GetSummary(), "sed -f source seed > made.new` failed")
}

func TestALineOfSetupThatAlwaysFailsIsOnlyNamed(t *testing.T) {
	w := newWorld(t, generating, changing("source", "s/x/hello again/\n"))
	w.cli("run", "Reword it", "--yes").exits(0).says("setup went on after `cat optional` failed")
}
