// Package cli is the greenlight command line.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/attest"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/batches"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/decide"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/look"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/operate"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/setup"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	"github.com/greenlight/greenlight/internal/bus"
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
	switch {
	case err == nil:
		return a.Code
	case ctx.Err() != nil:
		return app.ExitInterrupted
	}
	a.Stderr.Print(ui.Red("greenlight:") + " " + prose.Visible(strings.TrimSpace(status.Convert(err).Message())))
	if a.Code == app.ExitSucceeded {
		return app.ExitUsage
	}
	return a.Code
}

func newRoot(a *app.App, version string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "greenlight", Version: version, SilenceErrors: true, SilenceUsage: true,
		Short: "A coding agent that plans, waits for approval, works in a sandbox, and proves the result in a clean one",
		Example: `  greenlight run "Fix the failing tests" --image python:3.13 --setup "pip install pytest" --check "pytest -q"` + "\n\n" +
			"  A setting can also be given as GREENLIGHT_<FLAG>. The model needs OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL.\n" +
			"  Exit codes: 0 succeeded, 1 failed, 2 bad usage or set-up, 3 waits for a person, 4 rejected or cancelled.",
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return readFlags(a, command) },
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	a.ClientFlags(root.PersistentFlags())
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start a run:", []*cobra.Command{start.RunCommand(a), start.AskCommand(a), start.ReviewCommand(a), start.ForkCommand(a), batches.Command(a)}},
		{"Look at runs:", []*cobra.Command{
			look.ListCommand(a), look.ShowCommand(a), look.WatchCommand(a), look.DiffCommand(a), look.FetchCommand(a), attest.EvidenceCommand(a), attest.RecheckCommand(a),
		}},
		{"Decide:", []*cobra.Command{
			decide.ApproveCommand(a), decide.ReviseCommand(a), decide.RejectCommand(a), decide.CancelCommand(a), decide.ContinueCommand(a), decide.InboxCommand(a),
		}},
		{"Set up:", []*cobra.Command{setup.InitCommand(a), setup.DoctorCommand(a), versionCommand(a)}},
		{"Operate:", []*cobra.Command{operate.ServeCommand(a), operate.TokenCommand(a), operate.BackupCommand(a), operate.RestoreCommand(a), operate.CleanCommand(a)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			for _, each := range append(slices.Clone(command.Commands()), command) {
				if each.Name() != "version" {
					a.HostFlags(each.Flags(), each.Name() != "serve")
				}
			}
			command.GroupID, command.Flags().SortFlags = group.title, false
			option.CompleteChoices(command)
			root.AddCommand(command)
		}
	}
	return root
}

func versionCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version, and the format of stored data that it writes", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error {
		version := command.Root().Version
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if a.JSON {
			return json.NewEncoder(os.Stdout).Encode(map[string]any{"version": version, "platform": platform, "format": bus.Format})
		}
		a.Stdout.Print(fmt.Sprintf("greenlight %s, for %s; stored format %d", version, platform, bus.Format))
		return nil
	}
	return command
}

// readFlags takes in the variables, and tells of flags that will do nothing.
func readFlags(a *app.App, command *cobra.Command) error {
	err := option.FromEnvironment(command.Flags())
	// A client that pushes asks its remote too, so that timeout is its own as well.
	typed := slices.DeleteFunc(a.Hosting.Typed(command.Flags()), func(name string) bool { return name == "git-timeout" })
	if a.Server != "" && len(typed) > 0 && !slices.Contains([]string{"serve", "recheck", "doctor"}, command.Name()) {
		a.Stderr.Prose(ui.Yellow("The server has its own settings, so these do nothing here: --" + strings.Join(typed, ", --")))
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
