package model

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Listing is what is known of a model.
type Listing struct {
	Price *pb.Price
	// Window is its context, in tokens, or zero.
	Window uint32
}

const million = 1e6

// ReadPrices reads a list in the form of LiteLLM's model_prices_and_context_window.json.
func ReadPrices(data []byte) (map[string]Listing, error) {
	listings := map[string]Listing{}
	if json.Valid(data) {
		for name, entry := range gjson.ParseBytes(data).Map() {
			fields := entry.Map()
			if price := readPrice(fields); price != nil {
				listings[name] = Listing{Price: price, Window: readWindow(fields)}
			}
		}
	}
	if len(listings) == 0 {
		return nil, errors.New("it is no JSON object of models, each with input_cost_per_token and output_cost_per_token")
	}
	return listings, nil
}

func readPrice(fields map[string]gjson.Result) *pb.Price {
	perMillion := func(field string) *float64 {
		dollars := fields[field]
		if dollars.Type != gjson.Number && dollars.Float() == 0 {
			return nil
		}
		return new(max(dollars.Float(), 0) * million)
	}
	input, output := perMillion("input_cost_per_token"), perMillion("output_cost_per_token")
	if input == nil || output == nil {
		return nil
	}
	price := &pb.Price{Input: *input, Output: *output, CachedInput: *input}
	if cached := perMillion("cache_read_input_token_cost"); cached != nil {
		price.CachedInput = *cached
	}
	price.CacheWriteInput = perMillion("cache_creation_input_token_cost")
	return price
}

// readWindow ends the window where a long request begins to cost more for each token. That keeps the price true.
func readWindow(fields map[string]gjson.Result) uint32 {
	window := Tokens(fields["max_input_tokens"])
	for field := range fields {
		var thousands uint64
		if _, err := fmt.Sscanf(field, "input_cost_per_token_above_%dk_tokens", &thousands); err == nil {
			window = min(window, 1000*thousands)
		}
	}
	return uint32(window)
}

// cacheWriteMarkup is what Anthropic and OpenAI charge for a cache write, against plain input.
const cacheWriteMarkup = 1.25

// Cost is in dollars. It is zero for a nil price.
func Cost(usage *pb.Usage, price *pb.Price) float64 {
	if price == nil {
		return 0
	}
	writePrice := cacheWriteMarkup * price.GetInput()
	if price.CacheWriteInput != nil {
		writePrice = price.GetCacheWriteInput()
	}
	read, written := float64(usage.GetCachedInputTokens()), float64(usage.GetCacheWriteInputTokens())
	plain := max(0, float64(usage.GetInputTokens())-read-written)
	input := plain*price.GetInput() + read*price.GetCachedInput() + written*writePrice
	return (input + float64(usage.GetOutputTokens())*price.GetOutput()) / million
}
