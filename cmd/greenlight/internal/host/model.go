package host

import (
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/model/anthropic"
	"github.com/greenlight/greenlight/internal/model/openai"
)

// ModelClient returns a client with the provider of the endpoint's API.
func ModelClient(endpoint model.Endpoint) *model.Client {
	switch endpoint.API {
	case model.Messages, model.Bedrock, model.Vertex:
		return model.New(endpoint, anthropic.New(endpoint))
	}
	return model.New(endpoint, openai.New(endpoint))
}
