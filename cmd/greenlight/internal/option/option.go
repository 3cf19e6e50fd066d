// Package option holds the kinds of flag that both a user's commands and the operator's settings take.
package option

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// The annotations of flags.
const (
	typedOnly    = "typed-only"
	fromVariable = "from-variable"
)

func mark(flags *pflag.FlagSet, as string, names ...string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, as, []string{}); err != nil {
			panic(err)
		}
	}
}

// TypedOnly keeps variables from setting some flags, as one of that name may be meant for another command.
func TypedOnly(flags *pflag.FlagSet, names ...string) { mark(flags, typedOnly, names...) }

// Typed reports whether a flag was on the command line.
func Typed(flags *pflag.FlagSet, name string) bool {
	return flags.Changed(name) && flags.Lookup(name).Annotations[fromVariable] == nil
}

// FromEnvironment gives each flag that was left out the value of GREENLIGHT_<FLAG>.
func FromEnvironment(flags *pflag.FlagSet) (failure error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "GREENLIGHT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := strings.TrimSpace(os.Getenv(name))
		takesVariable := flag.Annotations[typedOnly] == nil && flag.Name != "help" && flag.Name != "version"
		if flag.Changed || value == "" || !takesVariable {
			return
		}
		mark(flags, fromVariable, flag.Name)
		if err := flags.Set(flag.Name, value); err != nil {
			if flag.Value.Type() == "stringSlice" || flag.Value.Type() == "stringArray" { // such may hold a secret
				value = "…"
			}
			failure = errors.Join(failure, fmt.Errorf("%s is %q, which is no value for --%s (%s)", name, value, flag.Name, flag.Usage))
		}
	})
	return failure
}

// Trimmed drops the spaces that people put after the commas of a list.
func Trimmed(list []string) (clean []string) {
	for _, item := range list {
		clean = append(clean, strings.TrimSpace(item))
	}
	return clean
}
