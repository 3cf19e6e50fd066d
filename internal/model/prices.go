package model

import (
	"errors"
	"fmt"
	"strconv"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Listing is what is known of a model.
type Listing struct {
	Price *pb.Price
	// Window is its context, in tokens, or zero.
	Window uint32
}

// ReadPrices reads a list in the form of LiteLLM's model_prices_and_context_window.json.
func ReadPrices(data []byte) (map[string]Listing, error) {
	all, _ := decode(data).(object)
	listings := map[string]Listing{}
	for name, value := range all {
		entry, _ := value.(object)
		perMillion := func(field string) (float64, error) {
			dollars, err := strconv.ParseFloat(fmt.Sprint(entry[field]), 64)
			return max(dollars, 0) * 1e6, err
		}
		input, noInput := perMillion("input_cost_per_token")
		output, noOutput := perMillion("output_cost_per_token")
		cached, noCached := perMillion("cache_read_input_token_cost")
		if noCached != nil {
			cached = input
		}
		// A long request can cost more for each token. A window that ends there keeps the price true.
		window := count(entry["max_input_tokens"])
		for field := range entry {
			var thousands int
			if _, err := fmt.Sscanf(field, "input_cost_per_token_above_%dk_tokens", &thousands); err == nil {
				window = min(window, 1000*thousands)
			}
		}
		if noInput == nil && noOutput == nil {
			listings[name] = Listing{Price: &pb.Price{Input: input, Output: output, CachedInput: cached}, Window: uint32(window)}
		}
	}
	if len(listings) == 0 {
		return nil, errors.New("it is no JSON object of models, each with input_cost_per_token and output_cost_per_token")
	}
	return listings, nil
}

// Cost is in dollars.
func Cost(usage *pb.Usage, price *pb.Price) float64 {
	fresh := usage.GetInputTokens() - usage.GetCachedInputTokens()
	return (float64(fresh)*price.GetInput() + float64(usage.GetCachedInputTokens())*price.GetCachedInput() + float64(usage.GetOutputTokens())*price.GetOutput()) / 1e6
}
