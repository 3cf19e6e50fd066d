package machine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestARunLeavesADevContainerThatIsOfNoUse(t *testing.T) {
	baseline := func(command string, code int32, output string) *pb.JobResult {
		return checked(&pb.CheckRun{Results: []*pb.CheckResult{{Command: command, ExitCode: code, Output: output}}})
	}
	noEngine := stopped(pb.Cause_CAUSE_SETUP)
	noEngine.GetStop().BackendFault = true
	for name, c := range map[string]struct {
		result      *pb.JobResult
		checksGiven bool
		leaves      bool
	}{
		"it cannot be prepared":      {result: stopped(pb.Cause_CAUSE_SETUP), leaves: true},
		"it has no jest":             {result: baseline("npm test", 127, "sh: jest: not found"), leaves: true},
		"it has no pytest":           {result: baseline("python -m pytest", 1, "/usr/bin/python: No module named pytest\n"), leaves: true},
		"a test is red":              {result: baseline("python -m pytest", 1, "E ImportError: No module named cart\n")},
		"a given check has no files": {result: baseline("./test", 127, "not found"), checksGiven: true},
		"there is no engine":         {result: noEngine},
		"time has run out":           {result: stopped(pb.Cause_CAUSE_BUDGET)},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, func(spec *pb.RunSpec) {
				spec.DevContainer = &pb.DevContainer{Path: "devcontainer.json", Fallback: &pb.Environment{Image: "detected"}}
				if !c.checksGiven {
					spec.Detection = new(pb.Detection)
				}
			})
			s.finish(c.result)
			spec := s.GetRun().GetSpec()
			assert.Equal(t, c.leaves, spec.GetEnvironment().GetImage() == "detected")
			assert.Equal(t, c.leaves, spec.GetDevContainer().GetUnused() != "")
			assert.Equal(t, c.leaves, s.GetJob().GetKind() == pb.JobKind_JOB_KIND_PREPARE)
			if c.leaves {
				s.finish(stopped(pb.Cause_CAUSE_SETUP))
				assert.Equal(t, pb.RunState_RUN_STATE_FAILED, s.GetRun().GetState(), "there is nothing more to fall back on")
			}
		})
	}
}
