package option

import "github.com/spf13/pflag"

const headingKey = "heading"

// Under calls define, and has help show the flags that it adds under a heading. One that has a heading already keeps it.
func Under(flags *pflag.FlagSet, heading string, define func(*pflag.FlagSet)) {
	added := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	added.SortFlags = false
	define(added)
	added.VisitAll(func(flag *pflag.Flag) {
		if Heading(flag) == "" {
			_ = added.SetAnnotation(flag.Name, headingKey, []string{heading}) // it fails only for a flag that is not there
		}
		flags.AddFlag(flag)
	})
}

// Heading is what Under gave a flag, or "".
func Heading(flag *pflag.Flag) string {
	if heading := flag.Annotations[headingKey]; len(heading) > 0 {
		return heading[0]
	}
	return ""
}
