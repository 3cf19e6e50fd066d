package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Task is one of a batch: a spec, and where its source is.
type Task struct {
	ID, Repo, Ref string
	Spec          *pb.RunSpec
}

// ParseTask reads a valid JSON object over the defaults. It takes the keys of greenlight.yaml, and those that say what to do where.
func ParseTask(object []byte, defaults Task) (Task, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	pairs := jsonNode(decoder).Content
	task := defaults
	task.Spec = proto.CloneOf(defaults.Spec)
	spec := task.Spec
	known := setters(spec)
	maps.Copy(known, map[string]setter{
		"id":        text(&task.ID),
		"repo":      text(&task.Repo),
		"ref":       text(&task.Ref),
		"task":      text(&spec.Task),
		"branch":    text(&spec.Branch),
		"labels":    labels(&spec.Labels),
		"attempts":  count(&spec.Attempts),
		"must_pass": list(&spec.MustPass),
	})
	for pair := range slices.Chunk(pairs, 2) {
		key := strings.ReplaceAll(pair[0].Value, "-", "_")
		switch {
		case slices.Contains(userOnly, key):
			return task, fmt.Errorf("a line cannot set %s; give the flag, for the whole batch", pair[0].Value)
		case strings.HasPrefix(key, "max_") || key == "attempts": // a data frame writes 3 as 3.0
			pair[1].Value = strings.TrimSuffix(pair[1].Value, ".0")
		case (key == "image" || key == "dockerfile") && pair[1].Tag != "!!null":
			spec.Environment.Image, spec.Environment.Dockerfile = "", ""
		}
	}
	if err := assign(pairs, known); err != nil {
		return task, errors.New(strings.TrimPrefix(err.Error(), "line 0: ")) // these nodes have none
	}
	return task, nil
}

func labels(to *map[string]string) setter {
	return func(node *yaml.Node) error {
		if node.Decode(to) != nil {
			return errors.New(`must be an object such as {"team": "web"}, with each key once`)
		}
		return nil
	}
}

// jsonNode reads the next value of valid JSON. The YAML parser refuses some, such as an escaped emoji.
func jsonNode(decoder *json.Decoder) *yaml.Node {
	token, _ := decoder.Token()
	switch token {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	case json.Delim('{'), json.Delim('['):
		node := &yaml.Node{Kind: yaml.SequenceNode}
		if token == json.Delim('{') {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			node.Content = append(node.Content, jsonNode(decoder))
		}
		_, _ = decoder.Token()
		return node
	case true, false:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: fmt.Sprint(token)}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: fmt.Sprint(token)}
	}
}
