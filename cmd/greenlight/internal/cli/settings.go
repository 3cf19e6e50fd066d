package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/services/executor/docker"
	"github.com/greenlight/greenlight/services/gateway"
)

const defaultModel = "gpt-5"

// settings are the flags that more than one command has.
type settings struct {
	json                       bool
	server, tokenFile, dataDir string
	sandbox, model             string

	slots            int
	cpus             float64
	processes        int64
	memory, caBundle string
	networks, prices []string
	timeout, retry   time.Duration
}

func (s *settings) clientFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.json, "json", false, "print the result as JSON on stdout")
	flags.StringVar(&s.server, "server", "", "a gateway's `address`: HOST:PORT, or https://HOST for TLS (default: work on this machine)")
	flags.StringVar(&s.tokenFile, "token-file", "", "a `file` with the gateway's token, in place of GREENLIGHT_TOKEN")
	flags.StringVar(&s.dataDir, "data-dir", "", "the `folder` where runs are stored (default ~/.local/share/greenlight)")
}

func (s *settings) hostFlags(into *pflag.FlagSet, hidden bool) {
	flags := pflag.NewFlagSet("host", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Var(choice(&s.sandbox, "docker", "local"), "sandbox", "the back end that runs commands; local isolates nothing (default docker)")
	flags.StringVar(&s.model, "model", "", "the `name` of the model for runs that give none (default "+defaultModel+")")
	flags.StringSliceVar(&s.prices, "price", nil, "`MODEL=INPUT/OUTPUT` in dollars per million tokens, for --max-cost")
	flags.DurationVar(&s.timeout, "model-timeout", 10*time.Minute, "the longest wait for one reply")
	flags.DurationVar(&s.retry, "model-retry-time", time.Minute, "how long a failing model call is tried again")
	flags.IntVar(&s.slots, "slots", 4, "sandboxes that one executor runs at once")
	flags.Float64Var(&s.cpus, "cpus", 4, "CPUs for each container")
	flags.StringVar(&s.memory, "memory", "4g", "the `size` of each container's memory")
	flags.Int64Var(&s.processes, "processes", 4096, "processes and threads for each container")
	flags.StringSliceVar(&s.networks, "allow-network", nil, "a private `range`, such as a mirror's, that sandboxes may reach")
	flags.StringVar(&s.caBundle, "ca-bundle", "", "a `file` of certificates that sandboxes trust, in place of their own")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = hidden })
	into.AddFlagSet(flags) // a flag that the command has of its own stays
}

func (s *settings) folder() (string, error) {
	if s.dataDir != "" {
		return filepath.Abs(s.dataDir)
	}
	home, err := os.UserHomeDir()
	if err != nil && os.Getenv("XDG_DATA_HOME") == "" {
		return "", errors.New("HOME is not set, so there is no default place for runs; give --data-dir")
	}
	return filepath.Abs(filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "greenlight"))
}

func (s *settings) endpoint() model.Endpoint {
	return model.Endpoint{
		BaseURL: strings.TrimSpace(os.Getenv("OPENAI_BASE_URL")), APIKey: strings.TrimSpace(os.Getenv("OPENAI_API_KEY")),
		Timeout: s.timeout, Patience: s.retry,
	}
}

// backend is the sandbox that was asked for, if any.
func (s *settings) backend() pb.Sandbox {
	return pb.Sandbox(pb.Sandbox_value["SANDBOX_"+strings.ToUpper(s.sandbox)])
}

// hostConfig is what all hosts share. It names no services.
func (s *settings) hostConfig() (config host.Config, err error) {
	config = host.Config{
		Endpoint: s.endpoint(), Slots: s.slots, Limits: docker.Limits{CPUs: s.cpus, Processes: s.processes}, Log: slog.New(slog.DiscardHandler),
		Gateway: gateway.Settings{Sandboxes: []pb.Sandbox{cmp.Or(s.backend(), pb.Sandbox_SANDBOX_DOCKER)}, Model: defaultModel, Prices: map[string]*pb.Price{}},
	}
	if config.Limits.Memory, err = units.RAMInBytes(s.memory); err != nil || config.Limits.Memory < 32<<20 {
		return config, errors.New("--memory must be a size of at least 32m, such as 512m or 4g")
	}
	if s.slots < 1 || !(s.cpus > 0) || s.processes < 32 {
		return config, errors.New("--slots and --cpus must be above 0, and --processes at least 32")
	}
	for _, text := range s.networks {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return config, fmt.Errorf("--allow-network %q is not a range such as 10.1.0.0/16; one address ends in /32", text)
		}
		config.Networks = append(config.Networks, network)
	}
	for _, text := range s.prices {
		name, amounts, _ := strings.Cut(strings.TrimSpace(text), "=")
		input, output, _ := strings.Cut(amounts, "/")
		price := &pb.Price{Input: dollars(input), Output: dollars(output)}
		if config.Gateway.Prices[name] = price; math.IsNaN(price.GetInput() + price.GetOutput()) {
			return config, fmt.Errorf("--price %q is not MODEL=INPUT/OUTPUT, such as my-model=1.25/10", text)
		}
	}
	if s.caBundle != "" {
		config.CABundle, _ = filepath.Abs(s.caBundle)
	}
	config.DataDir, err = s.folder()
	return config, err
}

func dollars(text string) float64 {
	amount, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || amount < 0 || math.IsInf(amount, 0) {
		return math.NaN()
	}
	return amount
}

// A choiceValue is a flag that takes one of a few words.
type choiceValue struct {
	to    *string
	words []string
}

func choice(to *string, words ...string) *choiceValue { return &choiceValue{to, words} }

func (c *choiceValue) String() string { return *c.to }
func (c *choiceValue) Type() string   { return strings.Join(c.words, "|") }

func (c *choiceValue) Set(word string) error {
	if *c.to = strings.ToLower(word); !slices.Contains(c.words, *c.to) {
		return errors.New("it must be one of " + strings.Join(c.words, ", "))
	}
	return nil
}

// completeChoices offers the words of a command's choice flags to the shell.
func completeChoices(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if c, isChoice := flag.Value.(*choiceValue); isChoice {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp))
		}
	})
}
