// Package openai speaks OpenAI's chat and Responses APIs, in the dialects of the servers that copy them.
package openai

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	sdk "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// A Provider implements model.Provider.
type Provider struct {
	endpoint model.Endpoint
	// needsResponses holds the names of the models that have turned out to need that API.
	needsResponses sync.Map
}

// New returns a provider. It makes no call.
func New(endpoint model.Endpoint) *Provider { return &Provider{endpoint: endpoint} }

// Complete uses the endpoint's API. With none named, it uses chat unless the model refuses that.
func (p *Provider) Complete(ctx context.Context, call *model.Call) (*pb.Reply, error) {
	_, known := p.needsResponses.Load(call.Model)
	if known || p.endpoint.API == model.Responses {
		return p.respond(ctx, call)
	}
	reply, err := p.chat(ctx, call)
	if p.endpoint.API == model.Chat || !refusedChat(call, err) {
		return reply, err
	}
	reply, responsesErr := p.respond(ctx, call)
	if failure, ok := errors.AsType[*model.Error](responsesErr); ok && failure.Kind == model.Misconfigured {
		return nil, err // the server has no such API, so the first refusal is the one that counts
	}
	if responsesErr == nil {
		p.needsResponses.Store(call.Model, true)
	}
	return reply, responsesErr
}

var wantsResponses = regexp.MustCompile(`(?i)/responses|Responses API`)

// refusedChat reports whether a chat call's error is a reason to try the Responses API.
func refusedChat(call *model.Call, err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || failure.Kind != model.Refused && failure.Kind != model.Misconfigured || failure.Usage != nil {
		return false
	}
	// go-openai knows which of OpenAI's models take tools only there. A gateway may bridge that, so chat is tried first.
	probe := sdk.ChatCompletionRequest{Model: call.Model, ReasoningEffort: call.Effort, Tools: chatTools(call.Tools)}
	known := errors.Is(sdk.NewReasoningValidator().Validate(probe), sdk.ErrReasoningToolsRequireResponses)
	return known || wantsResponses.MatchString(failure.Error())
}

// Models implements model.Provider.
func (p *Provider) Models(ctx context.Context) ([]*workerv1.Model, error) {
	x := &exchange{endpoint: p.endpoint}
	defer x.close()
	if _, err := x.client().ListModels(ctx); err != nil {
		return nil, err
	}
	document, err := x.answer().Document()
	if err != nil {
		return nil, err
	}
	var served []*workerv1.Model
	for _, entry := range gjson.GetBytes(document, "data").Array() {
		listed := &workerv1.Model{Name: entry.Get("id").Str}
		if date, err := time.Parse(time.DateOnly, entry.Get("shutdown_date").Str); err == nil {
			listed.ShutdownTime, listed.ShutDown = timestamppb.New(date), !time.Now().Before(date)
		}
		served = append(served, listed)
	}
	return served, nil
}
