package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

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
