package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/help"
)

var update = flag.Bool("update", false, "write docs/commands.md")

// top is the repository's root.
const top = "../../../../"

func TestTheReferenceIsCurrent(t *testing.T) {
	const file = top + "docs/commands.md"
	page := writeReference(newRoot(app.New(), "test"))
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(page), 0o644))
	}
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, page, string(written), "docs/commands.md is stale; run `make docs`")
}

func TestEachDescriptionBelongsToACommand(t *testing.T) {
	entries, err := os.ReadDir("help/text")
	require.NoError(t, err)
	root := newRoot(app.New(), "test")
	for _, entry := range entries {
		path := strings.Split(strings.TrimSuffix(entry.Name(), ".md"), "-")
		if path[0] == root.Name() {
			continue
		}
		command, _, err := root.Find(path)
		require.NoError(t, err, entry.Name())
		require.Equal(t, path[len(path)-1], command.Name())
	}
}

// A reference is docs/commands.md as it is being written.
type reference struct {
	strings.Builder
	// anchors has the place of each table under a heading, so that a later command with the same flags links to it.
	anchors map[string]string
}

func writeReference(root *cobra.Command) string {
	r := &reference{anchors: map[string]string{}}
	r.WriteString("# Commands and flags\n\n")
	r.WriteString("`make docs` writes this page from the program. `greenlight COMMAND --help` prints the same.\n\n")
	r.WriteString("| To | Commands |\n|---|---|\n")
	for _, group := range root.Groups() {
		var links []string
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[%[1]s](#greenlight-%[1]s)", command.Name()))
			}
		}
		fmt.Fprintf(r, "| %s | %s |\n", group.Title, strings.Join(links, ", "))
	}
	r.WriteString("\n## Flags of every command\n\n" + flagTable(root.PersistentFlags()))
	r.WriteString("\nWithout `--server`, a command also takes the operator's flags. Those are the flags of [serve](#greenlight-serve)\n" +
		"from [the model endpoint](#serve-model-endpoint) on.\n")
	for _, command := range root.Commands() {
		r.writeCommand(command)
	}
	return r.String()
}

func (r *reference) writeCommand(command *cobra.Command) {
	fmt.Fprintf(r, "\n## %s\n\n%s.\n\n```\n%s\n```\n", command.CommandPath(), command.Short, help.Usage(command))
	if description := help.Description(command); description != "" {
		r.WriteString("\n" + description + "\n")
	}
	var shared []string
	for _, section := range help.Sections(command) {
		table := flagTable(section.Flags)
		switch {
		case section.Heading == "":
			r.WriteString("\n" + table)
		case r.anchors[table] != "":
			shared = append(shared, fmt.Sprintf("[%s](#%s)", section.Heading, r.anchors[table]))
		default:
			heading := command.Name() + ": " + section.Heading
			r.anchors[table] = anchorOf(heading)
			fmt.Fprintf(r, "\n### %s\n\n%s", heading, table)
		}
	}
	if len(shared) > 0 {
		fmt.Fprintf(r, "\n`%s` also takes these flags: %s.\n", command.Name(), strings.Join(shared, ", "))
	}
	for _, subcommand := range command.Commands() {
		r.writeCommand(subcommand)
	}
}

// anchorOf spells a heading as GitHub does in a link.
func anchorOf(heading string) string {
	plain := regexp.MustCompile(`[^\w\- ]`).ReplaceAllString(strings.ToLower(heading), "")
	return strings.ReplaceAll(plain, " ", "-")
}

func flagTable(flags *pflag.FlagSet) string {
	var table strings.Builder
	table.WriteString("| Flag | Meaning |\n|---|---|\n")
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default " + strings.Trim(flag.DefValue, "[]") + ")"
		}
		name = strings.ReplaceAll(name, "|", `\|`)
		usage = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(usage)
		fmt.Fprintf(&table, "| `%s` | %s |\n", name, usage)
	})
	return table.String()
}
