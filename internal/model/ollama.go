package model

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// ollama asks an Ollama server for its context window. That server drops the oldest messages
// of a request that does not fit, the task among them, and says nothing.
type ollama struct {
	endpoint Endpoint
	// found is set once the server has shown itself to be Ollama. Until then, misses counts the signs that it is another.
	found  atomic.Bool
	misses atomic.Int32
}

const (
	ollamaTimeout = 2 * time.Second
	// ollamaTries is how often a server is asked that neither answers nor refuses.
	ollamaTries = 5
)

// window is that of a model that is loaded, in tokens, or zero. It is asked after each reply,
// as only a loaded model has one, and a restart can change it.
func (o *ollama) window(ctx context.Context, model string) uint32 {
	if o.endpoint.BaseURL == "" || !o.found.Load() && o.misses.Load() >= ollamaTries {
		return 0
	}
	loaded, err := o.loadedModels(ctx)
	if err != nil {
		if o.endpoint.explain(err).Kind == Transient {
			o.misses.Add(1)
		} else {
			o.misses.Store(ollamaTries)
		}
		return 0
	}
	o.found.Store(true)
	for _, entry := range loaded {
		name := entry.Get("name").Str
		if strings.EqualFold(name, model) || strings.EqualFold(name, model+":latest") {
			return uint32(entry.Get("context_length").Uint())
		}
	}
	return 0
}

func (o *ollama) loadedModels(ctx context.Context) ([]gjson.Result, error) {
	ctx, stop := context.WithTimeout(ctx, ollamaTimeout)
	defer stop()
	address := o.endpoint.URL()
	address.Path = strings.TrimSuffix(address.Path, "/v1") + "/api/ps"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if key := o.endpoint.Key(); key != "" { // for a proxy in front of it
		request.Header.Set("Authorization", "Bearer "+key)
	}
	maps.Copy(request.Header, o.endpoint.Headers)
	response, err := o.endpoint.HTTPClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := o.endpoint.Answer(response).Document()
	if err != nil {
		return nil, err
	}
	models := gjson.GetBytes(data, "models")
	if !models.IsArray() {
		return nil, errors.New("it is not Ollama")
	}
	return models.Array(), nil
}
