package app

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
)

// OneFile is the rule for a command whose one argument is a file.
func OneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give the name of one file")
	}
	return nil
}

// DetachFlag defines --detach.
func DetachFlag(flags *pflag.FlagSet, to *bool) {
	flags.BoolVar(to, "detach", false, "return at once, and leave the run to the server")
}

// MessageFlag defines -m.
func MessageFlag(flags *pflag.FlagSet, to *string, usage string) {
	flags.StringVarP(to, "message", "m", "", usage)
	option.TypedOnly(flags, "message")
}
