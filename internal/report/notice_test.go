package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestANoticeSaysWhatARunNeeds(t *testing.T) {
	diffGate := &pb.Approval{Gate: pb.Gate_GATE_DIFF, Text: []string{"+secret"}}
	for want, run := range map[string]*pb.Run{
		"waits for approval of its plan":                   {Approval: &pb.Approval{Gate: pb.Gate_GATE_PLAN}},
		"waits for approval of its diff":                   {Approval: diffGate},
		"waits for approval of its diff, which has 1 risk": {Approval: diffGate, Verdict: &pb.Verdict{Risks: []string{"secret"}}},
		"has a question":                                   {State: pb.RunState_RUN_STATE_NEEDS_ATTENTION, Question: "secret?"},
		"needs attention":                                  {State: pb.RunState_RUN_STATE_NEEDS_ATTENTION, Reason: "secret"},
		"has ended (failed)":                               {State: pb.RunState_RUN_STATE_FAILED, Reason: "secret"},
	} {
		run.Id, run.Submitter, run.Spec = "abc", "ann", &pb.RunSpec{Task: "Greet\n\nsecret"}
		assert.Equal(t, "Run abc by `ann` "+want+": `Greet`", Notice(run))
	}
}

func TestANoticeCannotMentionOrLink(t *testing.T) {
	task := "` @channel <!everyone> <https://example.com|here> " + strings.Repeat("long ", 100)
	notice := Notice(&pb.Run{Submitter: "@all", Spec: &pb.RunSpec{Task: task}})
	assert.Regexp(t, "^[^`@]*`@all`[^`@]*`' @channel ‹!everyone› ‹https://example.com\\|here› [long ]*…`$", notice)
}
