package model

import (
	"context"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// CallsTools makes one small call, and reports whether the model used the tool that it was told to.
func (c *Client) CallsTools(ctx context.Context, name string) (bool, error) {
	reply, err := c.Complete(ctx, Request{
		Model:   name,
		Entries: []*pb.Entry{{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: "Call the tool read_file with the path README.md."}}}},
		Tools: []openai.FunctionDefinition{{
			Name: "read_file", Description: "Read a text file.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
		}},
	})
	return len(reply.GetCalls()) > 0 && json.Valid([]byte(reply.GetCalls()[0].GetArguments())), err
}
