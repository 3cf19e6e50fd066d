package machine

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// MaxTold is how many messages a run takes, besides answers. Every later request holds them all, and no compaction drops one.
const MaxTold = 32

// Tell is a message for the models of a working run. It changes nothing but what they are told.
type Tell struct {
	Text, Actor string
	// Key, if set, makes a repeat harmless.
	Key string
}

func (in Tell) apply(t *transition) error {
	text := strings.TrimSpace(in.Text)
	told := 0
	for _, earlier := range t.Run.GetMessages() {
		sameKey := in.Key != "" && earlier.GetIdempotencyKey() == in.Key
		switch {
		case sameKey && earlier.GetText() == text:
			return errNoChange
		case sameKey:
			return t.refuseWith("run %s has another message under that idempotency key. Send this one with a new key.")
		case earlier.GetQuestion() == "":
			told++
		}
	}
	if why := whyNoModelReads(t.Run); why != "" {
		return t.refuseWith(why)
	}
	if told >= MaxTold {
		return t.refuseWith("run %[1]s has had the %[2]d messages that a run takes. "+
			"Say the rest at its next gate, with `greenlight revise %[1]s -m TEXT`.", MaxTold)
	}
	t.addMessage(&pb.UserMessage{Text: text, Actor: in.Actor, IdempotencyKey: in.Key})
	return nil
}

// whyNoModelReads refuses a message and names what to do in its place, as a format for the run's id. It is empty if a model would read it.
func whyNoModelReads(run *pb.Run) string {
	switch {
	case !runs.CallsModels(run.GetSpec()):
		return "run %s calls no model. To have something changed, use `greenlight run TASK`."
	case run.GetApproval() != nil:
		return "run %s waits for approval, so no model is working. Ask for changes with `greenlight revise %[1]s -m TEXT`."
	case runs.Waiting(run):
		return "run %s needs attention, so no model is working. Say it with `greenlight continue %[1]s -m TEXT`."
	case run.GetState() == pb.RunState_RUN_STATE_DELIVERING:
		return "run %s is delivering its approved diff. Once it has, add to it with `greenlight followup %[1]s TASK`."
	case runs.Working(run):
		return ""
	case run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && run.GetBranch() != "":
		return "run %s has ended. Add to its branch with `greenlight followup %[1]s TASK`."
	case runs.ReadOnly(run.GetSpec()):
		return "run %s has ended. Start another with `greenlight ask` or `greenlight review`."
	case carriedOut(run) > 0:
		return "run %s has ended. Go on from one of its steps with `greenlight fork %[1]s --step N -m TEXT`."
	}
	return "run %s has ended. Start another with `greenlight run TASK`."
}

func (t *transition) addMessage(message *pb.UserMessage) {
	message.Number = uint32(len(t.Run.GetMessages()) + 1)
	message.Time = t.now
	t.Run.Messages = append(t.Run.Messages, message)
}

// markRead notes how many messages a job's model has read, if that model could act on them.
// A reviewer's reading does not count: it can object to the work, but not do what was asked.
func (t *transition) markRead(job *pb.Job, count uint32) {
	kind := job.GetKind()
	writesAnswer := kind == pb.JobKind_JOB_KIND_SUMMARISE && runs.ReadOnly(t.Run.GetSpec())
	if kind == pb.JobKind_JOB_KIND_PLAN || kind == pb.JobKind_JOB_KIND_EXECUTE || writesAnswer {
		count = min(count, uint32(len(t.Run.GetMessages())))
		t.Run.MessagesRead = max(t.Run.GetMessagesRead(), count)
	}
}

func (t *transition) hasUnread() bool { return len(runs.Unread(t.Run)) > 0 }

// unreadReason is for a run that would end, and so has no gate to say it. It is empty if all was read.
func (t *transition) unreadReason() string {
	var texts []string
	for _, message := range runs.Unread(t.Run) {
		texts = append(texts, fmt.Sprintf("%.200q", message.GetText()))
	}
	if len(texts) == 0 {
		return ""
	}
	return "no model read in time what it was told: " + prose.Some(texts)
}

// answerQuestion restarts a run whose model has asked something.
func (t *transition) answerQuestion(answer, actor string) {
	answer = strings.TrimSpace(answer)
	if answer == "" {
		t.resume(t.Paused, "The user lets the run go on, and gives no answer. Do not ask it again: "+
			"choose what seems best, go on with your tools, and say what you assumed.")
		return
	}
	t.addMessage(&pb.UserMessage{Text: answer, Actor: actor, Question: t.Run.GetQuestion()})
	t.resume(t.Paused, "The user has answered. Go on with your tools.")
}
