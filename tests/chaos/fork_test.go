package chaos

import (
	"context"
	"regexp"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// A fork has its parent's task. Its message is its own name, by which the model tells the two apart.
var forkName = regexp.MustCompile(`task-\d+-forked`)

// forkReplies are the executor's in a fork, which follow the conversation that it took over.
var forkReplies = []modeltest.Reply{modeltest.Command("echo forked >> log; sleep 0.2"), modeltest.Finish("done", "Added.")}

// forkFrom starts the user's run after the last step of another's.
func (u *user) forkFrom(parent string) error {
	request := &pb.ForkRunRequest{RunId: parent, Step: 1, Message: u.task, IdempotencyKey: u.task}
	return u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) error {
		response, err := api.ForkRun(ctx, request)
		u.id = response.GetRun().GetId()
		return err
	})
}
