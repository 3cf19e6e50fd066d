package option

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A choiceValue is a flag that takes one of a few words.
type choiceValue struct {
	to    *string
	words []string
}

// Choice makes one.
func Choice(to *string, words ...string) pflag.Value { return &choiceValue{to, words} }

func (c *choiceValue) String() string { return *c.to }
func (c *choiceValue) Type() string   { return strings.Join(c.words, "|") }

func (c *choiceValue) Set(word string) error {
	*c.to = strings.ToLower(word)
	if !slices.Contains(c.words, *c.to) {
		return errors.New("it must be one of " + strings.Join(c.words, ", "))
	}
	return nil
}

// CompleteChoices offers the words of a command's choice flags to the shell.
func CompleteChoices(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if c, isChoice := flag.Value.(*choiceValue); isChoice {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp))
		}
	})
}

// AutoApprovals are the words for pb.AutoApprove, in its order.
var AutoApprovals = []string{"none", "plan", "safe", "all"}

// AutoApprove reads one of them.
func AutoApprove(word string) pb.AutoApprove {
	return pb.AutoApprove(pb.AutoApprove_value["AUTO_APPROVE_"+strings.ToUpper(word)])
}
