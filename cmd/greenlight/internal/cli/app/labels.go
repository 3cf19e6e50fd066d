package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const maxLabels = 16

// ReadLabels reads the values of --label.
func ReadLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("--label %.60q is not KEY=VALUE", pair)
		}
		before, given := labels[key]
		if given && before != value {
			return nil, fmt.Errorf("--label gives %.60q two values, and a run has one for each key", key)
		}
		labels[key] = value
	}
	return labels, CheckLabels(labels)
}

// CheckLabels puts the rules of RunSpec.labels in words.
func CheckLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("a run can have %d labels, and this would have %d", maxLabels, len(labels))
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		spec := &pb.RunSpec{Task: "any", Labels: map[string]string{key: labels[key]}}
		if protovalidate.Validate(spec) != nil {
			return fmt.Errorf("%.80q is no label: a key is up to 63 letters, digits and ._/- and starts with a letter or digit; "+
				"a value is up to 256 bytes of visible text", key+"="+labels[key])
		}
	}
	return nil
}

// LabelFilterFlag defines --label for a command that lists runs.
func LabelFilterFlag(command *cobra.Command, to *[]string) {
	command.Flags().StringArrayVar(to, "label", nil, "only runs with this `KEY=VALUE`; repeat it to ask for several at once")
	option.TypedOnly(command.Flags(), "label")
}
