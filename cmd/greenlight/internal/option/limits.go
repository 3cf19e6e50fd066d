package option

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Limits are the flags for pb.Limits.
type Limits struct {
	plans, calls                   uint32
	tokens                         uint64
	cost                           float64
	time, command, check, approval time.Duration
	proof                          time.Duration
}

// Add defines the flags. For a run that is being continued they are new totals, which no variable sets.
func (l *Limits) Add(into *pflag.FlagSet, continuing bool) {
	Under(into, "Limits", func(flags *pflag.FlagSet) { l.define(flags, continuing) })
}

func (l *Limits) define(flags *pflag.FlagSet, continuing bool) {
	flags.Uint32Var(&l.plans, "max-plans", 0, "the `number` of plans to carry out before asking for help (default 3)")
	flags.Uint32Var(&l.calls, "max-model-calls", 0, "the `number` of model calls (default 300)")
	flags.Uint64Var(&l.tokens, "max-tokens", 0, "the `number` of tokens, input and output (default 10000000)")
	flags.Float64Var(&l.cost, "max-cost", 0, "the cost in `dollars`; needs the model's --price (default 25, if it has one)")
	flags.DurationVar(&l.time, "max-time", 0, "working time, not counting waits for a person (default 2h)")
	flags.DurationVar(&l.command, "command-timeout", 0, "the longest that one of the model's commands may take (default 10m)")
	flags.DurationVar(&l.check, "check-timeout", 0, "the longest that one check may take (default: --command-timeout if given, else 30m)")
	flags.DurationVar(&l.approval, "approval-timeout", 0, "how long a gate waits before the run is rejected (default: for ever)")
	l.addProofTime(flags)
	if continuing {
		flags.VisitAll(func(flag *pflag.Flag) {
			flag.Usage, _, _ = strings.Cut(flag.Usage, " (default")
			TypedOnly(flags, flag.Name)
		})
	}
}

// AddForChecks defines only the flags that bound a run with no model.
func (l *Limits) AddForChecks(flags *pflag.FlagSet) {
	flags.DurationVar(&l.time, "max-time", 0, "working time in all (default 2h)")
	flags.DurationVar(&l.check, "check-timeout", 0, "the longest that one check may take (default 30m)")
	l.addProofTime(flags)
}

func (l *Limits) addProofTime(flags *pflag.FlagSet) {
	flags.DurationVar(&l.proof, "proof-time", 0,
		"how long to try whether the tests notice each hunk; 0 turns that off (default 1m, or 10m with --require-proof)")
}

// Read gives zero for each that was left out, and leaves the time of a proof unset.
func (l *Limits) Read(flags *pflag.FlagSet) (*pb.Limits, error) {
	isPositive := map[string]bool{
		"max-plans":        l.plans > 0,
		"max-model-calls":  l.calls > 0,
		"max-tokens":       l.tokens > 0,
		"max-cost":         l.cost > 0,
		"max-time":         l.time > 0,
		"command-timeout":  l.command > 0,
		"check-timeout":    l.check > 0,
		"approval-timeout": l.approval > 0,
	}
	for _, name := range slices.Sorted(maps.Keys(isPositive)) {
		if flags.Changed(name) && !isPositive[name] {
			return nil, fmt.Errorf("--%s must be above 0", name)
		}
	}
	if l.proof < 0 {
		return nil, errors.New("--proof-time must be 0 or above")
	}
	limits := &pb.Limits{
		MaxPlans:        l.plans,
		MaxModelCalls:   l.calls,
		MaxTokens:       l.tokens,
		MaxCost:         l.cost,
		MaxTime:         durationpb.New(l.time),
		CommandTimeout:  durationpb.New(l.command),
		CheckTimeout:    durationpb.New(l.check),
		ApprovalTimeout: durationpb.New(l.approval),
	}
	if flags.Changed("proof-time") {
		limits.ProofTime = durationpb.New(l.proof)
	}
	return limits, nil
}
