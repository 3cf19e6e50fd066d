// Package help writes what --help prints: a command's description, its own flags, and then the others under headings.
//
// A description is a file in text/, named for its command. It is Markdown that also reads well in a terminal, as
// docs/commands.md is made from it: paragraphs, lists, and examples indented by four spaces.
package help

import (
	"cmp"
	"embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
)

//go:embed text
var texts embed.FS

// Description is what there is to say of a command besides its one line. It may be empty.
func Description(command *cobra.Command) string {
	name := strings.ReplaceAll(strings.TrimPrefix(command.CommandPath(), "greenlight "), " ", "-")
	text, err := texts.ReadFile("text/" + name + ".md")
	if err != nil {
		return strings.TrimSpace(command.Long) // cobra's own commands have theirs here
	}
	return strings.TrimSpace(string(text))
}

// A Section is the flags under one heading.
type Section struct {
	// Heading is "" for a command's own.
	Heading string
	Flags   *pflag.FlagSet
}

// Sections gives the flags that a command shows: its own first, and then each heading's in the order of definition.
// Those that every command inherits are not among them.
func Sections(command *cobra.Command) []Section {
	sections := []Section{newSection("")}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		isCommon := flag.Name == "help" || command.Root().PersistentFlags().Lookup(flag.Name) == flag
		if flag.Hidden || isCommon {
			return
		}
		heading := option.Heading(flag)
		at := slices.IndexFunc(sections, func(section Section) bool { return section.Heading == heading })
		if at < 0 {
			at = len(sections)
			sections = append(sections, newSection(heading))
		}
		sections[at].Flags.AddFlag(flag)
	})
	return slices.DeleteFunc(sections, func(section Section) bool { return !section.Flags.HasFlags() })
}

func newSection(heading string) Section {
	flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	flags.SortFlags = false
	return Section{Heading: heading, Flags: flags}
}

// Print is the help function of every command.
func Print(command *cobra.Command, _ []string) {
	out := command.OutOrStdout()
	fmt.Fprintf(out, "%s.\n\nUsage:\n  %s\n", command.Short, Usage(command))
	if description := Description(command); description != "" {
		fmt.Fprintf(out, "\n%s\n", description)
	}
	printCommands(out, command)

	columns, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 in a pipe, which wraps nothing
	for _, section := range Sections(command) {
		fmt.Fprintf(out, "\n%s:\n%s", cmp.Or(section.Heading, "Flags"), section.Flags.FlagUsagesWrapped(columns))
	}
	common := newSection("Flags of every command")
	common.Flags.AddFlagSet(command.Root().PersistentFlags())
	common.Flags.BoolP("help", "h", false, "print this text")
	fmt.Fprintf(out, "\n%s:\n%s", common.Heading, common.Flags.FlagUsagesWrapped(columns))

	switch {
	case command.HasAvailableSubCommands():
		fmt.Fprintf(out, "\n`%s COMMAND --help` describes a command.\n", command.CommandPath())
	case hidesOperatorFlags(command):
		fmt.Fprintln(out, "\nWithout --server, it also takes the operator's flags, such as --price and --memory. See `greenlight serve --help`.")
	}
}

// Usage is the line that shows how a command is typed.
func Usage(command *cobra.Command) string {
	switch {
	case !command.HasAvailableSubCommands():
		return strings.TrimSuffix(command.UseLine(), " [flags]") + " [flags]"
	case command.Runnable():
		return command.CommandPath() + " [COMMAND] [flags]"
	default:
		return command.CommandPath() + " COMMAND [flags]"
	}
}

func hidesOperatorFlags(command *cobra.Command) bool {
	price := command.Flags().Lookup("price")
	return price != nil && price.Hidden
}

func printCommands(out io.Writer, parent *cobra.Command) {
	for _, group := range append(slices.Clip(parent.Groups()), &cobra.Group{Title: "Commands"}) {
		var lines strings.Builder
		for _, command := range parent.Commands() {
			if command.GroupID == group.ID && command.IsAvailableCommand() {
				fmt.Fprintf(&lines, "  %-*s %s\n", command.NamePadding(), command.Name(), command.Short)
			}
		}
		if lines.Len() > 0 {
			fmt.Fprintf(out, "\n%s:\n%s", group.Title, &lines)
		}
	}
}
