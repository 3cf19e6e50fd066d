package operator

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
)

// modelFlags are the operator's settings for the endpoint.
type modelFlags struct {
	api, body, priceList, keyFile string
	headers, prices               []string
	timeout, retry                time.Duration
}

func (m *modelFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&m.keyFile, "model-key-file", "",
		"a `file` with the endpoint's key, in place of OPENAI_API_KEY or ANTHROPIC_API_KEY; for Anthropic, add --model-api messages")
	apis := option.Choice(&m.api, model.Chat, model.Responses, model.Messages, model.Bedrock, model.Vertex)
	flags.Var(apis, "model-api",
		"the API to call (default: messages if only ANTHROPIC_ variables are set; else chat, unless a model needs responses)")
	flags.StringArrayVar(&m.headers, "model-header", nil, "`'NAME: VALUE'` for every model call; repeatable")
	flags.StringVar(&m.body, "model-body", "", "a `JSON` object to merge into every model call; a null takes a field out")
	flags.DurationVar(&m.timeout, "model-timeout", 10*time.Minute, "the longest that the endpoint may be silent in a call")
	flags.DurationVar(&m.retry, "model-retry-time", time.Minute, "how long a failing model call is tried before its run is parked")
	flags.StringSliceVar(&m.prices, "price", nil,
		"`MODEL=INPUT/OUTPUT[/CACHE_READ[/CACHE_WRITE]]` in dollars per million tokens, for --max-cost")
	flags.StringVar(&m.priceList, "price-list", "", "a `file` of prices and context sizes, in LiteLLM's JSON form")
}

var headerForm = regexp.MustCompile(`^([\w-]+):\s*([\x20-\x7e]*)$`)

// Endpoint is the one that the flags and the environment name.
func (m *modelFlags) Endpoint() (model.Endpoint, error) {
	e := fromEnvironment(m.api)
	// A key file alone could be either vendor's. It is taken for OpenAI's, so that it goes nowhere else unasked.
	if m.api == "" && m.keyFile == "" && e.APIKey == "" && e.BaseURL == "" {
		if anthropic := fromEnvironment(model.Messages); anthropic.APIKey != "" || anthropic.BaseURL != "" {
			e = anthropic
		}
	}
	e.Headers = http.Header{}
	e.Timeout = m.timeout
	e.Patience = m.retry
	if m.keyFile != "" {
		var err error
		e.KeyFile, err = option.RotatingToken(m.keyFile)
		if err != nil {
			return e, fmt.Errorf("--model-key-file: %w", err)
		}
	}
	for _, header := range m.headers {
		match := headerForm.FindStringSubmatch(strings.TrimSpace(header))
		if match == nil {
			return e, errors.New("--model-header must be 'NAME: VALUE', in ASCII on one line")
		}
		e.Headers.Add(match[1], match[2])
	}
	if m.body != "" && json.Unmarshal([]byte(m.body), &e.Body) != nil {
		return e, errors.New(`--model-body must be a JSON object, such as '{"max_tokens": 8000}'`)
	}
	return e, nil
}

// fromEnvironment reads the variables of an API's own vendor, so that no key goes to another.
func fromEnvironment(api string) model.Endpoint {
	e := model.Endpoint{API: api}
	e.BaseURL = strings.TrimSpace(os.Getenv(e.Vendor().URLVariable))
	e.APIKey = strings.TrimSpace(os.Getenv(e.Vendor().KeyVariable))
	return e
}

func (m *modelFlags) readModels(config *host.Config) (err error) {
	if !slices.Equal(config.Services, []string{bus.Gateway}) {
		config.Endpoint, err = m.Endpoint()
	}
	if err != nil || !slices.Contains(config.Services, bus.Gateway) {
		return err
	}
	listings := map[string]model.Listing{}
	if m.priceList != "" {
		data, err := option.ReadText(m.priceList)
		if err != nil {
			return fmt.Errorf("--price-list: %w", err)
		}
		listings, err = model.ReadPrices(data)
		if err != nil {
			return fmt.Errorf("--price-list: %w", err)
		}
	}
	for _, text := range m.prices {
		name, amounts, _ := strings.Cut(strings.TrimSpace(text), "=")
		price := parsePrice(amounts)
		if price == nil {
			return fmt.Errorf("--price %q is not MODEL=INPUT/OUTPUT, such as my-model=1.25/10", text)
		}
		listings[name] = model.Listing{Price: price, Window: listings[name].Window}
	}
	config.Gateway.Listings = listings
	return nil
}

// parsePrice reads INPUT/OUTPUT[/CACHE_READ[/CACHE_WRITE]], or gives nil.
func parsePrice(text string) *pb.Price {
	var amounts []float64
	for part := range strings.SplitSeq(strings.TrimSuffix(text, "/"), "/") {
		amount, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || !(amount >= 0) || math.IsInf(amount, 0) {
			return nil
		}
		amounts = append(amounts, amount)
	}
	switch len(amounts) {
	case 2:
		return &pb.Price{Input: amounts[0], Output: amounts[1], CachedInput: amounts[0]}
	case 3:
		return &pb.Price{Input: amounts[0], Output: amounts[1], CachedInput: amounts[2]}
	case 4:
		return &pb.Price{Input: amounts[0], Output: amounts[1], CachedInput: amounts[2], CacheWriteInput: &amounts[3]}
	}
	return nil
}
