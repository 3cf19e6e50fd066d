package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

var useTabs = machine.Tell{Text: "use tabs", Actor: "ann", Key: "key"}

// workReading is workUntil with models that read the messages which their jobs begin with.
func (s *story) workReading(until pb.JobKind) {
	for s.GetJob() != nil && s.GetJob().GetKind() != until {
		result := s.good(s.GetJob().GetKind())
		result.MessagesRead = s.GetJob().GetKnownMessages()
		s.finish(result)
	}
}

func asks(question string) *pb.Stop {
	return &pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED, Reason: question, Question: question}
}

func TestAMessageChangesNothingElseAndIsTakenOnce(t *testing.T) {
	s := begin(t, nil)
	job, spec := proto.CloneOf(s.GetJob()), proto.CloneOf(s.GetRun().GetSpec())
	s.must(useTabs)
	s.must(useTabs)
	require.True(t, proto.Equal(job, s.GetJob()) && proto.Equal(spec, s.GetRun().GetSpec()))
	require.ErrorContains(t, s.try(machine.Tell{Text: "use spaces", Key: "key"}), "new key")
	s.must(machine.Cancel{})
	s.must(useTabs)
	require.Len(t, s.GetRun().GetMessages(), 1)
	require.Equal(t, "ann", s.GetRun().GetMessages()[0].GetActor())
}

func TestARunTakesOnlySoManyMessages(t *testing.T) {
	s := begin(t, nil)
	for range machine.MaxTold {
		s.must(machine.Tell{Text: "again"})
	}
	require.ErrorContains(t, s.try(useTabs), "has had the 32 messages")
}

func TestARefusedMessageNamesTheRightCommand(t *testing.T) {
	s := begin(t, nil)
	refuses := func(command string) { require.ErrorContains(t, s.try(useTabs), "`greenlight "+command) }
	s.work()
	refuses("revise run -m")
	s.answer(pb.Answer_ANSWER_APPROVE)
	s.finish(stopped(pb.Cause_CAUSE_STUCK))
	refuses("continue run -m")
	s.must(machine.Continue{})
	s.work()
	s.answer(pb.Answer_ANSWER_APPROVE)
	s.is("DELIVERING")
	refuses("followup run")
	s.work()
	refuses("followup run")

	s = begin(t, nil)
	s.must(machine.Cancel{})
	refuses("run TASK")
}

func TestNoGateOpensByItselfPastAMessageThatNoModelCouldActOn(t *testing.T) {
	for during, then := range map[pb.JobKind]string{
		pb.JobKind_JOB_KIND_PREPARE:   "SUCCEEDED",
		pb.JobKind_JOB_KIND_PLAN:      "AWAITING_PLAN_APPROVAL",
		pb.JobKind_JOB_KIND_EXECUTE:   "AWAITING_DIFF_APPROVAL",
		pb.JobKind_JOB_KIND_CHECK:     "AWAITING_DIFF_APPROVAL",
		pb.JobKind_JOB_KIND_SUMMARISE: "AWAITING_DIFF_APPROVAL",
	} {
		s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
		s.workReading(during)
		s.must(useTabs)
		s.workReading(pb.JobKind_JOB_KIND_UNSPECIFIED)
		s.is(then)
		if then == "SUCCEEDED" {
			continue
		}
		require.Contains(t, report.Approval(s.GetRun(), nil, nil), "  1. use tabs", during)
		s.answer(pb.Answer_ANSWER_REVISE)
		s.workReading(pb.JobKind_JOB_KIND_UNSPECIFIED)
		s.is("SUCCEEDED")
	}
}

func TestARunThatChangedNothingDoesNotEndWithAMessageUnread(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
	s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
	s.must(useTabs)
	s.finish(&pb.JobResult{Value: &pb.JobResult_Diff{Diff: &pb.Diff{Tree: "base"}}})
	s.work()
	s.is("NEEDS_ATTENTION")
	require.Contains(t, s.GetRun().GetReason(), "use tabs")
}

func TestOnlyWhatTheKeptAttemptReadCountsAsRead(t *testing.T) {
	for reader, unread := range map[uint32]int{1: 0, 2: 1} {
		s := race(t, 2, nil)
		s.must(useTabs)
		read := executed(&pb.Execution{})
		read.MessagesRead = 1
		courses := map[uint32]course{reader: {pb.JobKind_JOB_KIND_EXECUTE: read}}
		s.play(1, 1, courses[1])
		s.play(2, 9, courses[2])
		require.True(t, s.GetRun().GetAttempts()[0].GetChosen())
		require.Len(t, runs.Unread(s.GetRun()), unread)
	}
}

func TestAnAnswerGoesBackToTheConversationThatAsked(t *testing.T) {
	for answer, messages := range map[string]int{"Blue.": 1, " ": 0} {
		s := begin(t, nil)
		s.workUntil(pb.JobKind_JOB_KIND_PLAN)
		asker := s.GetJob().GetId()
		s.finish(&pb.JobResult{Value: &pb.JobResult_Stop{Stop: asks("Which colour?")}})
		s.is("NEEDS_ATTENTION")
		require.Equal(t, "Which colour?", s.GetRun().GetQuestion())

		s.must(machine.Continue{Message: answer, Actor: "ann"})
		require.Equal(t, []string{asker}, s.GetJob().GetResumes())
		require.Empty(t, s.GetRun().GetQuestion())
		require.Len(t, s.GetRun().GetMessages(), messages)
		if messages == 0 {
			require.Contains(t, s.GetJob().GetNote(), "say what you assumed")
		} else {
			require.Equal(t, "Which colour?", s.GetRun().GetMessages()[0].GetQuestion())
		}
	}
}

func TestAnAttemptThatAsksLosesToOneThatPassesAndBeatsOneThatFails(t *testing.T) {
	for outcome, then := range map[pb.Outcome]string{pb.Outcome_OUTCOME_PASSED: "VERIFYING", pb.Outcome_OUTCOME_FAILED: "NEEDS_ATTENTION"} {
		s := race(t, 2, nil)
		asking := executed(&pb.Execution{Interruption: &pb.Execution_Stop{Stop: asks("Which colour?")}})
		s.play(1, 1, course{pb.JobKind_JOB_KIND_EXECUTE: asking})
		require.Empty(t, s.GetRun().GetQuestion(), "another attempt is still at work")
		s.play(2, 1, course{pb.JobKind_JOB_KIND_VERIFY: verdict(outcome)})
		s.is(then)
		require.Contains(t, s.GetRun().GetAttempts()[0].GetSetback(), "it asked: Which colour?")
	}
}
