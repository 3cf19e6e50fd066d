package throwaway

import (
	"context"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/runs"
)

type commandArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout_seconds,omitempty"`
}

// Tools is run_command, if the run may have such a sandbox.
func (s *Sandbox) Tools(conversation *agent.Conversation) []agent.Tool {
	if !runs.HasThrowaway(s.work.Run()) {
		return nil
	}
	description := agent.DescribeCommand(s.work.Run().GetSpec()) + " It runs in a throwaway copy, with no network."
	run := func(ctx context.Context, args commandArgs) (*pb.ToolResult, error) {
		output, err := s.run(ctx, args)
		if err != nil {
			return nil, err
		}
		ranBefore := slices.ContainsFunc(conversation.Entries(), func(entry *pb.Entry) bool {
			return agent.IsCommand(entry.GetToolResult()) && !entry.GetToolResult().GetUse().GetFailed()
		})
		if ranBefore && s.ran == 1 {
			output += "\n[This ran in a new sandbox. What your earlier commands left is gone.]"
		}
		return agent.Text("%s", output), nil
	}
	return []agent.Tool{agent.NewTool(agent.CommandTool, description, run)}
}
