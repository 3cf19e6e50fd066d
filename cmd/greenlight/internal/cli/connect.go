package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A client is a connection to a gateway: a remote one, that of the process
// that holds the data folder, or this process's own.
type client struct {
	pb.RunServiceClient
	pb.AdminServiceClient
	conn *grpc.ClientConn
	// local is nil with --server.
	local *local
	// found is what find last read.
	found *pb.GetRunResponse
}

// sinceFound follows a run from the state that find read. Its history can be long, and is left unread.
func (c *client) sinceFound(detach bool) followOptions {
	return followOptions{detach: detach, before: c.found.GetRun(), after: c.found.GetWatchAfter()}
}

// connect reaches a gateway. If this process has to host it, work says whether to run the workers too.
func (a *app) connect(ctx context.Context, work bool) (*client, error) {
	if a.server != "" {
		return a.dial(ctx, nil)
	}
	l, err := a.joinOrHost(ctx, work)
	if err != nil {
		return nil, err
	}
	return a.dial(ctx, l)
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	if c.local != nil {
		c.local.close()
	}
}

// find reads the run whose id starts with prefix.
func (c *client) find(ctx context.Context, prefix string) (*pb.Run, error) {
	const idLength = 12
	id := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(prefix), "greenlight/"))
	missing := fmt.Errorf("there is no run %q; `greenlight list` shows them", prefix)
	if len(id) != idLength {
		found, err := c.ListRuns(ctx, &pb.ListRunsRequest{IdPrefix: id, PageSize: 2})
		matches := found.GetRuns()
		switch {
		case err != nil:
			return nil, err
		case len(matches) == 0 || id == "":
			return nil, missing
		case len(matches) > 1:
			return nil, fmt.Errorf("%q starts both %s and %s; give more of the id", prefix, matches[0].GetId(), matches[1].GetId())
		default:
			id = matches[0].GetId()
		}
	}
	response, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: id})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		return nil, missing
	}
	c.found = response
	return response.GetRun(), err
}

// withClient makes the body of a command that needs a gateway and no workers.
func (a *app) withClient(act func(context.Context, *client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.connect(command.Context(), false)
		if err != nil {
			return err
		}
		defer c.close()
		return act(command.Context(), c, args)
	}
}
