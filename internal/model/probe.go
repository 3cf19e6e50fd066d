package model

import (
	"context"
	"encoding/json"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// CallsTools makes one small call, and reports whether the model used the tool that it was told to.
func (c *Client) CallsTools(ctx context.Context, name string) (bool, error) {
	reply, err := c.Complete(ctx, Request{
		Model:   name,
		Entries: []*pb.Entry{{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: "Call the tool read_file with the path README.md."}}}},
		Tools: []Tool{{
			Name: "read_file", Description: "Read a text file.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
		}},
	})
	if len(reply.GetCalls()) == 0 || reply.GetCutOff() {
		return false, err
	}
	return json.Valid([]byte(reply.GetCalls()[0].GetArguments())), nil
}
