package project

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const maxConfigSize = 256 << 10

// userOnly are settings by which a repository could widen what is approved, reached or run.
var userOnly = []string{"auto_approve", "yes", "allow_host", "allow_hosts", "allow_command", "allow_commands", "allow_network", "sandbox"}

// A setter takes one key's value.
type setter func(*yaml.Node) error

func setters(spec *pb.RunSpec) map[string]setter {
	limits := spec.GetLimits()
	return map[string]setter{
		"image": text(&spec.Environment.Image), "model": text(&spec.Model), "checks": list(&spec.Checks),
		"setup": func(node *yaml.Node) error {
			var commands []string
			err := list(&commands)(node)
			if spec.Environment.Setup = strings.Join(commands, "\n"); len(commands) > 1 {
				spec.Environment.Setup = "set -e\n" + spec.GetEnvironment().GetSetup()
			}
			return err
		},
		"max_plans": count(&limits.MaxPlans), "max_model_calls": count(&limits.MaxModelCalls), "max_tokens": count(&limits.MaxTokens),
		"max_time": duration(&limits.MaxTime), "command_timeout": duration(&limits.CommandTimeout),
		"max_cost": func(node *yaml.Node) (err error) {
			if limits.MaxCost, err = strconv.ParseFloat(strings.TrimPrefix(node.Value, "$"), 64); err != nil || limits.GetMaxCost() <= 0 {
				return errors.New("must be an amount in dollars, such as 2.50")
			}
			return nil
		},
	}
}

// parseConfig reads a greenlight.yaml. A key may be spelt as its flag is.
func parseConfig(content string) (*pb.RunSpec, error) {
	if len(content) > maxConfigSize {
		return nil, fmt.Errorf("it is over the limit of %d KiB", maxConfigSize>>10)
	}
	pairs, err := readMapping(content)
	spec := &pb.RunSpec{Environment: &pb.Environment{}, Limits: &pb.Limits{}}
	known, seen := setters(spec), map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		given, line, value := pair[0].Value, pair[0].Line, pair[1]
		key := strings.ReplaceAll(given, "-", "_")
		if key == "check" {
			key = "checks"
		}
		switch {
		case slices.Contains(userOnly, key):
			return nil, fmt.Errorf("line %d: a repository cannot set %s; remove the line, and use the flag or its GREENLIGHT_ variable", line, given)
		case known[key] == nil:
			return nil, fmt.Errorf("line %d: unknown key %.60q; %s", line, given, suggest(key, slices.Sorted(maps.Keys(known))))
		case seen[key]:
			return nil, fmt.Errorf("line %d: %s is given twice", line, given)
		}
		if seen[key] = true; value.Tag == "!!null" {
			continue
		}
		if err := known[key](value); err != nil {
			return nil, fmt.Errorf("line %d: %s %w", line, given, err)
		}
	}
	return spec, err
}

// readMapping returns the keys and values of the one document, in turn.
func readMapping(content string) (pairs []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return pairs, nil
		case err != nil && strings.Contains(err.Error(), "UTF-8"):
			return nil, errors.New("it is not UTF-8; save it in that encoding")
		case err != nil && strings.Contains("\n"+content, "\n\t"):
			return nil, fmt.Errorf("%s; indent with spaces, not tabs", strings.TrimPrefix(err.Error(), "yaml: "))
		case err != nil:
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Kind == yaml.MappingNode:
			pairs = append(pairs, document.Content[0].Content...)
		case document.Content[0].Tag != "!!null":
			return nil, fmt.Errorf("line %d: expected lines such as `image: python:3.13`, with a space after the colon", document.Content[0].Line)
		}
	}
}

func suggest(key string, known []string) string {
	for _, candidate := range known {
		if levenshtein.ComputeDistance(strings.ToLower(key), candidate) <= 2 {
			return "did you mean " + candidate + "?"
		}
	}
	return "the keys are " + strings.Join(known, ", ")
}

func text(to *string) setter {
	return func(node *yaml.Node) error {
		if node.Decode(to) != nil {
			return errors.New("must be text; put it in quotes if it has a colon or brackets")
		}
		*to = strings.TrimSpace(*to)
		return nil
	}
}

func list(to *[]string) setter {
	return func(node *yaml.Node) error {
		items := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
		for _, item := range items {
			var command string
			if err := text(&command)(item); err != nil {
				return err
			}
			if command != "" {
				*to = append(*to, command)
			}
		}
		return nil
	}
}

func count[T uint32 | uint64](to *T) setter {
	return func(node *yaml.Node) error {
		n, err := strconv.ParseUint(strings.ReplaceAll(node.Value, "_", ""), 10, 64)
		if *to = T(n); err != nil || n == 0 || uint64(*to) != n {
			return errors.New("must be a whole number above 0")
		}
		return nil
	}
}

func duration(to **durationpb.Duration) setter {
	return func(node *yaml.Node) error {
		d, err := time.ParseDuration(node.Value)
		if *to = durationpb.New(d); err != nil || d <= 0 {
			return errors.New("must be a time with its unit, such as 90s, 10m or 2h")
		}
		return nil
	}
}
