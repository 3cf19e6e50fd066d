package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

const maxConfigSize = 256 << 10

// userOnly are settings by which a repository could widen what is approved, reached or run.
var userOnly = []string{
	"auto_approve", "yes", "allow_host", "allow_hosts", "allow_command", "allow_commands", "allow_network", "allow_image",
	"sandbox", "push", "pr", "no_review",
}

func setters(spec *pb.RunSpec) map[string]setter {
	environment, limits := spec.GetEnvironment(), spec.GetLimits()
	return map[string]setter{
		"image":      text(&environment.Image),
		"dockerfile": text(&environment.Dockerfile),
		"setup":      script(&environment.Setup),
		"workdir":    text(&environment.Workdir),
		"workspace":  text(&environment.Workspace),
		"env":        variables(&environment.Env),
		"services":   services(&environment.Services),

		"checks":         list(&spec.Checks),
		"known_failures": knownFailures(&spec.KnownFailures),
		"tests":          patterns(&spec.Tests),
		"not_tests":      patterns(&spec.NotTests),

		"model":            text(&spec.Model),
		"planner_model":    text(&spec.PlannerModel),
		"executor_model":   text(&spec.ExecutorModel),
		"reviewer_model":   text(&spec.ReviewerModel),
		"reasoning_effort": text(&spec.ReasoningEffort),
		"context_window":   count(&spec.ContextWindow),

		"max_plans":       count(&limits.MaxPlans),
		"max_model_calls": count(&limits.MaxModelCalls),
		"max_tokens":      count(&limits.MaxTokens),
		"max_cost":        dollars(&limits.MaxCost),
		"max_time":        duration(&limits.MaxTime),
		"command_timeout": duration(&limits.CommandTimeout),
		"check_timeout":   duration(&limits.CheckTimeout),

		"proof_time":    durationOrZero(&limits.ProofTime),
		"require_proof": boolean(&spec.RequireProof),
	}
}

func services(to *[]*pb.Service) setter {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.MappingNode {
			return errors.New("must be names, each with an image, as in `db: {image: \"postgres:17\"}`")
		}
		for pair := range slices.Chunk(node.Content, 2) {
			service, err := readService(pair[0], cmp.Or(pair[1].Alias, pair[1]))
			if err != nil {
				return err
			}
			if slices.ContainsFunc(*to, func(other *pb.Service) bool { return other.GetName() == service.GetName() }) {
				return lineErrorf(pair[0], "the service %s is given twice", service.GetName())
			}
			*to = append(*to, service)
		}
		return nil
	}
}

// readService takes an image's name alone, or keys.
func readService(name, value *yaml.Node) (*pb.Service, error) {
	service := &pb.Service{Name: name.Value}
	if value.Kind == yaml.MappingNode {
		keys := map[string]setter{
			"image": text(&service.Image), "env": variables(&service.Env), "command": words(&service.Command), "port": count(&service.Port),
		}
		if err := assign(value.Content, keys); err != nil {
			return nil, err
		}
	} else if value.Tag == "!!str" {
		service.Image = strings.TrimSpace(value.Value)
	}
	if service.GetImage() == "" {
		return nil, lineErrorf(name, "the service %s needs an image", service.GetName())
	}
	return service, nil
}

// ParseConfig reads a greenlight.yaml, whose name begins any error. A key may be spelt as its flag is.
func ParseConfig(name, content string) (*pb.RunSpec, error) {
	if len(content) > maxConfigSize {
		return nil, fmt.Errorf("%s is over the limit of %d KiB", name, maxConfigSize>>10)
	}
	content = prose.Decoded(content)
	spec, err := readConfig(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", name, err, pasted(content))
	}
	return spec, nil
}

func readConfig(content string) (*pb.RunSpec, error) {
	pairs, err := readMapping(content)
	if err != nil {
		return nil, err
	}
	if err := newTypedText(content).check(pairs); err != nil {
		return nil, err
	}
	spec := &pb.RunSpec{Task: "set by the caller", Environment: &pb.Environment{}, Limits: &pb.Limits{}}
	known := setters(spec)
	for key, set := range known {
		known[key] = validated(spec, set)
	}
	return spec, assign(pairs, known)
}

// validated holds the spec to its rules after each key, so that an error has that key's line.
func validated(spec *pb.RunSpec, set setter) setter {
	return func(node *yaml.Node) error {
		if err := set(node); err != nil {
			return err
		}
		if err := protovalidate.Validate(spec); err != nil {
			return fmt.Errorf("is not valid: %s", strings.TrimPrefix(err.Error(), "validation error: "))
		}
		return nil
	}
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
		seen[key] = true
		if value.Tag == "!!null" {
			continue
		}
		if isMistakenForSwitch(key, value) {
			return lineErrorf(pair[0],
				"%s is not a switch; give it a value or remove the line, and put %s in quotes if it is the value", given, value.Value)
		}
		err := known[key](value)
		if errors.As(err, new(lineError)) {
			return err
		}
		if err != nil {
			return lineErrorf(pair[0], "%s %v", given, err)
		}
	}
	return nil
}

// takesSwitch are the keys that have a use for yes and no.
var takesSwitch = []string{"require_proof", "known_failures", "reasoning_effort"}

// isMistakenForSwitch reports whether a key was given yes or no, and has no use for that word.
func isMistakenForSwitch(key string, value *yaml.Node) bool {
	_, isSwitch := switchValue(value)
	setsUpNothing := key == "setup" && value.Value == "true" // the program of that name
	return isSwitch && !setsUpNothing && !slices.Contains(takesSwitch, key)
}

func suggest(key string, known []string) string {
	for _, candidate := range known {
		if levenshtein.ComputeDistance(strings.ToLower(key), candidate) <= 2 {
			return "did you mean " + candidate + "?"
		}
	}
	return "the keys are " + strings.Join(known, ", ")
}
