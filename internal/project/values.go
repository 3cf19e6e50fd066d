package project

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"mvdan.cc/sh/v3/shell"

	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// A setter takes one key's value. Its error goes on from the key's name, as in "must be text".
type setter func(*yaml.Node) error

func text(to *string) setter {
	return func(node *yaml.Node) error {
		if node.Decode(to) != nil {
			return errors.New("must be text; put it in quotes if it has a colon or brackets")
		}
		*to = strings.TrimSpace(*to)
		return nil
	}
}

// items are those of a list, or a lone value.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// list reads texts, in place of any default.
func list(to *[]string) setter {
	return func(node *yaml.Node) error {
		*to = nil
		for _, item := range items(node) {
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

// script reads one command, or a list that stops at the first to fail.
func script(to *string) setter {
	return func(node *yaml.Node) error {
		var commands []string
		err := list(&commands)(node)
		if len(commands) > 1 {
			commands = append([]string{"set -e"}, commands...)
		}
		*to = strings.Join(commands, "\n")
		return err
	}
}

// switches are the words that people, and older YAML, take for yes and no.
var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// switchValue reads such a word, unless it is in quotes.
func switchValue(node *yaml.Node) (on, isSwitch bool) {
	on, isSwitch = switches[strings.ToLower(node.Value)]
	return on, isSwitch && node.Kind == yaml.ScalarNode && node.Style == 0
}

// knownFailures reads the names of tests. A switch does what the flag does with no name.
func knownFailures(to *[]string) setter {
	return func(node *yaml.Node) error {
		*to = nil
		for _, item := range items(node) {
			on, isSwitch := switchValue(item)
			if isSwitch && on {
				*to = append(*to, runs.AlreadyRed)
			}
			if isSwitch {
				continue
			}
			var names []string
			if err := list(&names)(item); err != nil {
				return err
			}
			*to = append(*to, names...)
		}
		return nil
	}
}

// KnownFailures does the same for the values of the flag, as in GREENLIGHT_KNOWN_FAILURES=true.
func KnownFailures(given []string) []string {
	var names []string
	for _, name := range given {
		on, isSwitch := switches[strings.ToLower(name)]
		if !isSwitch {
			names = append(names, name)
		} else if on {
			names = append(names, runs.AlreadyRed)
		}
	}
	return names
}

func dollars(to *float64) setter {
	return func(node *yaml.Node) error {
		amount, err := strconv.ParseFloat(strings.TrimPrefix(node.Value, "$"), 64)
		if err != nil || amount <= 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
			return errors.New("must be an amount in dollars, such as 2.50")
		}
		*to = amount
		return nil
	}
}

func count[T uint32 | uint64](to *T) setter {
	return func(node *yaml.Node) error {
		n, err := strconv.ParseUint(strings.ReplaceAll(node.Value, "_", ""), 10, 64)
		*to = T(n)
		if err != nil || n == 0 || uint64(*to) != n {
			return errors.New("must be a whole number above 0")
		}
		return nil
	}
}

func duration(to **durationpb.Duration) setter {
	return func(node *yaml.Node) error {
		d, err := time.ParseDuration(node.Value)
		*to = durationpb.New(d)
		if err != nil || d <= 0 {
			return errors.New("must be a time with its unit, such as 90s, 10m or 2h")
		}
		return nil
	}
}

func durationOrZero(to **durationpb.Duration) setter {
	return func(node *yaml.Node) error {
		if d, err := time.ParseDuration(node.Value); err == nil && d == 0 {
			*to = durationpb.New(0)
			return nil
		}
		return duration(to)(node)
	}
}

// boolean reads a switch, in quotes or not.
func boolean(to *bool) setter {
	return func(node *yaml.Node) error {
		var on *bool
		unquoted := []byte(strings.ToLower(node.Value))
		if err := yaml.Unmarshal(unquoted, &on); err != nil || on == nil {
			return errors.New("must be true or false")
		}
		*to = *on
		return nil
	}
}

// variables reads a map, or a list of NAME=value as Compose files have it.
func variables(to *map[string]string) setter {
	return func(node *yaml.Node) error {
		if node.Kind == yaml.MappingNode && node.Decode(to) == nil {
			return nil
		}
		malformed := errors.New("must be lines such as `TZ: UTC`, each name once")
		var pairs []string
		err := list(&pairs)(node)
		if err != nil {
			return malformed
		}
		*to, err = Variables(pairs)
		if err != nil {
			return malformed
		}
		return nil
	}
}

// Variables reads NAME=value pairs.
func Variables(pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%.60q is not NAME=VALUE", pair)
		}
		values[name] = value
	}
	return values, nil
}

// words reads a program's arguments, as a list or as one line.
func words(to *[]string) setter {
	return func(node *yaml.Node) (err error) {
		if node.Kind == yaml.ScalarNode {
			*to, err = shell.Fields(node.Value, func(name string) string { return "$" + name })
		} else {
			err = node.Decode(to)
		}
		if err != nil {
			return errors.New("must be a command line, or a list of its words")
		}
		return nil
	}
}

// patterns reads files, folders and globs, written as in a plan.
func patterns(to *[]string) setter {
	return func(node *yaml.Node) error {
		var given []string
		err := list(&given)(node)
		if err != nil {
			return err
		}
		*to, err = tree.CleanPatterns(given)
		if err != nil {
			return fmt.Errorf("must be files, folders or globs: %w", err)
		}
		return nil
	}
}
