package model

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

// preferred is for runs that name no model, best first. A name here does no harm once its model has gone.
// The last is for gateways that serve something under that name, which earlier releases asked for.
var preferred = []string{
	"gpt-6.2-sol", "gpt-6.1-sol", "gpt-6-sol", "gpt-5.6-sol", "gpt-5.5",
	"claude-opus-5-5", "claude-sonnet-5-5", "claude-opus-5", "claude-sonnet-5", "claude-opus-4-8", "claude-sonnet-4-6",
	"gpt-5",
}

// Choose gives the first preferred model that is served and not shut down, or else the only one there is.
// A preferred model with a price comes before the others, as only a price gives a run a limit on cost.
func Choose(served []*workerv1.Model, listings map[string]Listing) (string, error) {
	var names, priced []string
	for _, model := range served {
		if !model.GetShutDown() && model.GetName() != "" {
			names = append(names, model.GetName())
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range names {
		if listings[name].Price != nil {
			priced = append(priced, name)
		}
	}
	if name := cmp.Or(firstPreferred(priced), firstPreferred(names)); name != "" {
		return name, nil
	}
	switch len(names) {
	case 0:
		return "", errors.New("the endpoint lists no model that can be used; name one with --model")
	case 1:
		return names[0], nil
	}
	const mostShown = 40
	choices := strings.Join(names[:min(len(names), mostShown)], ", ")
	if len(names) > mostShown {
		choices += fmt.Sprintf(" and %d more", len(names)-mostShown)
	}
	return "", fmt.Errorf("choose a model with --model, or with `model` in greenlight.yaml; the endpoint serves %s", choices)
}

func firstPreferred(names []string) string {
	for _, want := range preferred {
		if slices.Contains(names, want) {
			return want
		}
		at := slices.IndexFunc(names, func(name string) bool { return plainName(name) == plainName(want) })
		if at >= 0 {
			return names[at]
		}
	}
	return ""
}

// plainName makes a router's "anthropic/claude-opus-5.5" the same as the vendor's "claude-opus-5-5".
func plainName(name string) string { return strings.ReplaceAll(path.Base(name), ".", "-") }
