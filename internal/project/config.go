package project

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"buf.build/go/protovalidate"
	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

const maxConfigSize = 256 << 10

// userOnly are settings by which a repository could widen what is approved, reached or run.
var userOnly = []string{"auto_approve", "yes", "allow_host", "allow_hosts", "allow_command", "allow_commands", "allow_network", "allow_image", "sandbox", "push", "pr", "no_review"}

func setters(spec *pb.RunSpec) map[string]setter {
	limits := spec.GetLimits()
	return map[string]setter{
		"image": text(&spec.Environment.Image), "model": text(&spec.Model), "checks": list(&spec.Checks),
		"dockerfile": text(&spec.Environment.Dockerfile), "workdir": text(&spec.Environment.Workdir), "workspace": text(&spec.Environment.Workspace),
		"env": variables(&spec.Environment.Env), "services": services(&spec.Environment.Services),
		"setup": func(node *yaml.Node) error {
			var commands []string
			err := list(&commands)(node)
			if spec.Environment.Setup = strings.Join(commands, "\n"); len(commands) > 1 {
				spec.Environment.Setup = "set -e\n" + spec.GetEnvironment().GetSetup()
			}
			return err
		},
		"max_plans": count(&limits.MaxPlans), "max_model_calls": count(&limits.MaxModelCalls), "max_tokens": count(&limits.MaxTokens),
		"max_time": duration(&limits.MaxTime), "command_timeout": duration(&limits.CommandTimeout), "check_timeout": duration(&limits.CheckTimeout),
		"planner_model": text(&spec.PlannerModel), "executor_model": text(&spec.ExecutorModel), "reviewer_model": text(&spec.ReviewerModel),
		"reasoning_effort": text(&spec.ReasoningEffort), "context_window": count(&spec.ContextWindow),
		"known_failures": list(&spec.KnownFailures),
		"tests":          patterns(&spec.Tests),
		"not_tests":      patterns(&spec.NotTests),
		"max_cost": func(node *yaml.Node) (err error) {
			if limits.MaxCost, err = strconv.ParseFloat(strings.TrimPrefix(node.Value, "$"), 64); err != nil || limits.GetMaxCost() <= 0 {
				return errors.New("must be an amount in dollars, such as 2.50")
			}
			return nil
		},
	}
}

func services(to *[]*pb.Service) setter {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.MappingNode {
			return errors.New("must be names, each with an image, as in `db: {image: \"postgres:17\"}`")
		}
		for pair := range slices.Chunk(node.Content, 2) {
			s := &pb.Service{Name: pair[0].Value, Image: pair[1].Value}
			if slices.ContainsFunc(*to, func(other *pb.Service) bool { return other.GetName() == s.GetName() }) {
				return lineErrorf(pair[0], "the service %s is given twice", s.GetName())
			}
			if *to = append(*to, s); pair[1].Kind == yaml.MappingNode {
				keys := map[string]setter{"image": text(&s.Image), "env": variables(&s.Env), "command": words(&s.Command), "port": count(&s.Port)}
				if err := assign(pair[1].Content, keys); err != nil {
					return err
				}
			}
			if s.GetImage() == "" {
				return lineErrorf(pair[0], "the service %s needs an image", s.GetName())
			}
		}
		return nil
	}
}

// ParseConfig reads a greenlight.yaml. A key may be spelt as its flag is.
func ParseConfig(content string) (*pb.RunSpec, error) {
	if len(content) > maxConfigSize {
		return nil, fmt.Errorf("%s is over the limit of %d KiB", source.ConfigName, maxConfigSize>>10)
	}
	spec := &pb.RunSpec{Task: "set by the caller", Environment: &pb.Environment{}, Limits: &pb.Limits{}}
	content = prose.Decoded(content)
	pairs, err := readMapping(content)
	if err == nil {
		err = assign(pairs, setters(spec))
	}
	if err == nil {
		err = protovalidate.Validate(spec)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", source.ConfigName, err, pasted(content))
	}
	return spec, nil
}

// pasted names what copying from a web page or a chat leaves in a file.
func pasted(content string) string {
	for i, line := range strings.Split(content, "\n") {
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			return fmt.Sprintf("; line %d is a Markdown fence: remove it and its partner", i+1)
		}
		if strings.ContainsAny(line, "\u00A0\u2007\u202F") {
			return fmt.Sprintf("; line %d has a no-break space: type a plain one", i+1)
		}
	}
	return ""
}

type lineError struct{ error }

func lineErrorf(at *yaml.Node, format string, args ...any) error {
	return lineError{fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))}
}

// synonyms are what people write from the flags, or from Compose files.
var synonyms = map[string]string{"check": "checks", "environment": "env"}

// assign gives each value to the setter of its key.
func assign(pairs []*yaml.Node, known map[string]setter) error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		given, value := pair[0].Value, cmp.Or(pair[1].Alias, pair[1])
		key := strings.ReplaceAll(cmp.Or(synonyms[given], given), "-", "_")
		switch {
		case slices.Contains(userOnly, key):
			return lineErrorf(pair[0], "a repository cannot set %s; remove the line, and use the flag or its GREENLIGHT_ variable", given)
		case known[key] == nil:
			return lineErrorf(pair[0], "unknown key %.60q; %s", given, suggest(key, slices.Sorted(maps.Keys(known))))
		case seen[key]:
			return lineErrorf(pair[0], "%s is given twice", given)
		}
		if seen[key] = true; value.Tag == "!!null" {
			continue
		}
		if err := known[key](value); errors.As(err, new(lineError)) {
			return err
		} else if err != nil {
			return lineErrorf(pair[0], "%s %v", given, err)
		}
	}
	return nil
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
