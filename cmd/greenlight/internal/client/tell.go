package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// maxMessage is the limit on TellRunRequest.text.
const maxMessage = 4 << 10

// Tell sends a message to a working run, once however often the call is retried.
func (c *Client) Tell(ctx context.Context, id, text string) (*pb.Run, error) {
	text = strings.ToValidUTF8(strings.TrimSpace(text), "?")
	switch {
	case text == "":
		return nil, errors.New("the message is empty; say what the model should know")
	case len(text) > maxMessage:
		return nil, fmt.Errorf("the message has %d bytes, and may have %d; shorten it, or send it in parts", len(text), maxMessage)
	}
	response, err := c.TellRun(ctx, &pb.TellRunRequest{RunId: id, Text: text, IdempotencyKey: rand.Text()})
	return response.GetRun(), err
}
