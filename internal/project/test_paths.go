package project

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/greenlight/greenlight/internal/tree"
)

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
