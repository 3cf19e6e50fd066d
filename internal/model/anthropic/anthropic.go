// Package anthropic speaks Anthropic's Messages API, at Anthropic, on Bedrock and on Vertex.
package anthropic

import (
	"context"
	"net/http"
	"sync"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// A Provider implements model.Provider.
type Provider struct {
	endpoint model.Endpoint

	mu sync.Mutex
	// cloud holds a cloud's credentials, once they have been found.
	cloud option.RequestOption
}

// New returns a provider. It makes no call.
func New(endpoint model.Endpoint) *Provider { return &Provider{endpoint: endpoint} }

// Complete implements model.Provider.
func (p *Provider) Complete(ctx context.Context, call *model.Call) (*pb.Reply, error) {
	client, err := p.client(ctx)
	if err != nil {
		return nil, err
	}
	var options []option.RequestOption
	if call.Use(model.Stream) {
		options = append(options, option.WithJSONSet("stream", true))
	}
	for name, value := range p.endpoint.Body {
		if value == nil {
			options = append(options, option.WithJSONDel(gjson.Escape(name)))
		} else {
			options = append(options, option.WithJSONSet(gjson.Escape(name), value))
		}
	}

	// Post gives the response unread, so it may be a stream or not, whichever was asked for.
	var response *http.Response
	if err := client.Post(ctx, "v1/messages", parameters(call), &response, options...); err != nil {
		return nil, p.explain(err)
	}
	defer response.Body.Close()
	answer := p.endpoint.Answer(response)
	if answer.Streamed() {
		return assembleMessage(answer, call)
	}
	return readMessage(answer)
}

// Models implements model.Provider.
func (p *Provider) Models(ctx context.Context) ([]*workerv1.Model, error) {
	if p.endpoint.API != model.Messages {
		return nil, p.endpoint.Unconfigured(errNoList)
	}
	client, err := p.client(ctx)
	if err != nil {
		return nil, err
	}
	const largestPage = 1000
	page, err := client.Models.List(ctx, sdk.ModelListParams{Limit: sdk.Int(largestPage)})
	if err != nil {
		return nil, err
	}
	var served []*workerv1.Model
	for _, info := range page.Data {
		// A date that has passed does not mean that the model has gone. Only its life cycle says so.
		listed := &workerv1.Model{Name: info.ID, ShutDown: info.Lifecycle == sdk.ModelInfoLifecycleRetired}
		if !info.RetiresAt.IsZero() {
			listed.ShutdownTime = timestamppb.New(info.RetiresAt)
		}
		served = append(served, listed)
	}
	return served, nil
}

// client is made for each call, as the key may have changed.
func (p *Provider) client(ctx context.Context) (*sdk.Client, error) {
	options := []option.RequestOption{
		option.WithoutEnvironmentDefaults(), option.WithMaxRetries(0), option.WithHTTPClient(p.endpoint.HTTPClient()),
	}
	if p.endpoint.API != model.Messages {
		cloud, err := p.cloudOption(ctx)
		if err != nil {
			return nil, p.endpoint.Unconfigured(err)
		}
		options = append(options, cloud)
	} else if key := p.endpoint.Key(); key != "" {
		options = append(options, option.WithAPIKey(key))
	}

	base := p.endpoint.URL()
	for name, values := range base.Query() {
		options = append(options, option.WithQuery(name, values[0]))
	}
	base.RawQuery = ""
	if base.Host != "" {
		options = append(options, option.WithBaseURL(base.String()))
	}
	for name, values := range p.endpoint.Headers {
		options = append(options, option.WithHeaderDel(name))
		for _, value := range values {
			options = append(options, option.WithHeaderAdd(name, value))
		}
	}
	return new(sdk.NewClient(options...)), nil
}
