// Package cli is the greenlight command line. It parses, calls the API and prints.
//
// The commands are in packages by what a user does: start, look, decide, attest, batches, mcp, setup and operate.
// They share app (the global flags, the screens and the exit code), follow (a run as it goes, and its prompts) and
// checkout (the user's repository). A new command is a file in one of them, an entry in newRoot and a text in help.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/attest"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/batches"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/decide"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/help"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/look"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/mcp"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/operate"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/setup"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	"github.com/greenlight/greenlight/internal/prose"
)

// Main runs the command that the process was given, and returns its exit code.
func Main(version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := app.New()
	root := newRoot(a, version)
	root.SetArgs(withBareFlags(os.Args[1:]))
	err := root.ExecuteContext(ctx)
	a.Stderr.Status("")
	if err == nil {
		return a.Code
	}
	if ctx.Err() != nil {
		return app.ExitInterrupted
	}
	message := strings.TrimSpace(client.Message(err))
	a.Stderr.Print(ui.Red("greenlight:") + " " + prose.Visible(message))
	return cmp.Or(a.Code, app.ExitUsage)
}

func newRoot(a *app.App, version string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "greenlight", Version: version, SilenceErrors: true, SilenceUsage: true,
		Short:             "A coding agent that plans, waits for approval, works in a sandbox, and proves the result in a clean one",
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return readFlags(a, command) },
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	a.ClientFlags(root.PersistentFlags())
	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			addCommonFlags(a, command)
			root.AddCommand(command)
		}
	}
	addGroup("Get set up", setup.DoctorCommand(a), setup.InitCommand(a), setup.WhoAmICommand(a), setup.VersionCommand(a))
	addGroup("Have work done", start.RunCommand(a), start.AskCommand(a), batches.Command(a), mcp.Command(a))
	addGroup("See what is going on",
		look.ListCommand(a), look.ShowCommand(a), look.WatchCommand(a), look.DiffCommand(a), look.OpenCommand(a), batches.ListCommand(a))
	addGroup("Answer or steer a run",
		decide.InboxCommand(a), decide.ApproveCommand(a), decide.ReviseCommand(a), decide.RejectCommand(a),
		decide.TellCommand(a), decide.ContinueCommand(a), decide.CancelCommand(a))
	addGroup("Take a change further", look.FetchCommand(a), start.FollowUpCommand(a), start.RefreshCommand(a), start.ForkCommand(a))
	addGroup("Check anyone's change", start.VerifyCommand(a), start.ReviewCommand(a), attest.EvidenceCommand(a), attest.RecheckCommand(a))
	addGroup("Run a server",
		operate.ServeCommand(a), operate.TokenCommand(a), operate.BackupCommand(a), operate.RestoreCommand(a), operate.CleanCommand(a))
	root.SetCompletionCommandGroupID("Get set up")
	root.SetHelpFunc(help.Print)
	return root
}

// addCommonFlags gives a command the operator's flags, as any that needs a gateway may have to host one. Only serve shows them.
func addCommonFlags(a *app.App, command *cobra.Command) {
	if command.Name() != "version" {
		a.HostFlags(command.Flags(), command.Name() != "serve")
	}
	for _, subcommand := range command.Commands() {
		a.HostFlags(subcommand.Flags(), true)
		subcommand.Flags().SortFlags = false
	}
	command.Flags().SortFlags = false
	option.CompleteChoices(command)
}

// readFlags takes in the variables, and tells of flags that will do nothing.
func readFlags(a *app.App, command *cobra.Command) error {
	err := option.FromEnvironment(command.Flags())
	worksHere := slices.Contains([]string{"serve", "recheck", "doctor"}, command.Name())
	if a.Server == "" || worksHere {
		return err
	}
	// A client that pushes asks its remote too, so that timeout is its own as well.
	ignored := slices.DeleteFunc(a.Hosting.Typed(command.Flags()), func(name string) bool { return name == "git-timeout" })
	if len(ignored) > 0 {
		a.Stderr.Warn("The server has its own settings, so these do nothing here: --" + strings.Join(ignored, ", --"))
	}
	return err
}

// withBareFlags lets --known-failures stand alone. A flag's value is either always or never the next word to pflag.
func withBareFlags(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "--known-failures" && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")) {
			args[i] += "=baseline"
		}
	}
	return args
}
