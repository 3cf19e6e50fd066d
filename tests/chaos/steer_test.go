package chaos

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// In a steered run, the user sends a message during the executor's first call, and answers the question that is its second.
const (
	toldText     = "Mind the order."
	questionText = "Shall I go on?"
	answerText   = "Do go on."
)

func isSteered(task string) bool { return strings.HasSuffix(task, string(steered)) }

// A signal is raised once the message has been acknowledged.
type signal struct {
	once   sync.Once
	raised chan struct{}
}

func (m *model) told(task string) *signal {
	s, _ := m.signals.LoadOrStore(task, &signal{raised: make(chan struct{})})
	return s.(*signal) //nolint:forcetypeassert // the map holds nothing else
}

// steeredReply refuses a request that lacks what it must hold by then, or holds it twice. That stops the run, and fails the test.
func (m *model) steeredReply(c call, request modeltest.Request, r *http.Request) modeltest.Reply {
	executing := c.role == "executor"
	switch {
	case c.role == "planner":
		return reply(c)
	case executing && c.turn == 0:
		select {
		case <-m.told(c.task).raised:
		case <-r.Context().Done():
		}
		return reply(c)
	case strings.Count(request.Text(), toldText) != 1:
		return modeltest.Reply{Status: http.StatusBadRequest, Content: c.String() + " does not hold the message once"}
	case executing && c.turn == 1:
		return modeltest.Use("ask_user", "question", questionText)
	case strings.Count(request.Text(), answerText) != 1:
		return modeltest.Reply{Status: http.StatusBadRequest, Content: c.String() + " does not hold the answer once"}
	case executing:
		c.turn--
	}
	return reply(c)
}

// steer does what a state of a steered run calls for. A refusal is for a cancel or a repeat, and checkMessages catches any other.
func (u *user) steer(run *pb.Run) error {
	var err error
	switch {
	case run.GetQuestion() == questionText:
		request := &pb.ContinueRunRequest{RunId: u.id, Message: answerText, UpdateTime: run.GetUpdateTime()}
		err = u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) error {
			_, err := api.ContinueRun(ctx, request)
			return err
		})
	case run.GetState() == pb.RunState_RUN_STATE_EXECUTING && len(run.GetMessages()) == 0:
		request := &pb.TellRunRequest{RunId: u.id, Text: toldText, IdempotencyKey: u.task}
		err = u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) error {
			_, err := api.TellRun(ctx, request)
			return err
		})
		told := u.model.told(u.task)
		told.once.Do(func() { close(told.raised) })
	}
	if status.Code(err) == codes.FailedPrecondition {
		return nil
	}
	return err
}

// checkMessages holds a steered run that has succeeded to one message and one answer, both read.
func (u *user) checkMessages(run *pb.Run) error {
	if !isSteered(u.task) || run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED {
		return nil
	}
	var texts []string
	for _, message := range run.GetMessages() {
		texts = append(texts, message.GetText())
	}
	if !slices.Equal(texts, []string{toldText, answerText}) || run.GetMessagesRead() != 2 {
		return fmt.Errorf("its messages are %q, of which %d were read", texts, run.GetMessagesRead())
	}
	return nil
}
