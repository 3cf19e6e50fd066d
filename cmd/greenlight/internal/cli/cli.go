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
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Exit codes.
const (
	exitSucceeded   = 0
	exitFailed      = 1
	exitUsage       = 2
	exitWaiting     = 3
	exitStopped     = 4
	exitInterrupted = 130
)

// An app is one invocation.
type app struct {
	settings
	stdout, stderr *ui.Screen
	// code is the exit code. Unless it is set, an error gives exitUsage.
	code int
	// trial is set when the services need no model.
	trial       bool
	toldOfToken sync.Once
}

// Main runs the command that the process was given, and returns its exit code.
func Main(version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{stdout: ui.NewScreen(os.Stdout), stderr: ui.NewScreen(os.Stderr), settings: settings{hosting: operator.New()}}
	root := a.root(version)
	root.SetArgs(withBareFlags(os.Args[1:]))
	err := root.ExecuteContext(ctx)
	a.stderr.Status("")
	switch {
	case err == nil:
		return a.code
	case ctx.Err() != nil:
		return exitInterrupted
	}
	a.stderr.Print(ui.Red("greenlight:") + " " + prose.Visible(strings.TrimSpace(status.Convert(err).Message())))
	if a.code == exitSucceeded {
		return exitUsage
	}
	return a.code
}

func (a *app) root(version string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "greenlight", Version: version, SilenceErrors: true, SilenceUsage: true,
		Short: "A coding agent that plans, waits for approval, works in a sandbox, and proves the result in a clean one",
		Example: `  greenlight run "Fix the failing tests" --image python:3.13 --setup "pip install pytest" --check "pytest -q"` + "\n\n" +
			"  A setting can also be given as GREENLIGHT_<FLAG>. The model needs OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL.\n" +
			"  Exit codes: 0 succeeded, 1 failed, 2 bad usage or set-up, 3 waits for a person, 4 rejected or cancelled.",
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return a.readFlags(command) },
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	a.clientFlags(root.PersistentFlags())
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start a run:", []*cobra.Command{a.runCommand(), a.askCommand(), a.reviewCommand(), a.forkCommand(), a.batchCommand()}},
		{"Look at runs:", []*cobra.Command{
			a.listCommand(), a.showCommand(), a.watchCommand(), a.diffCommand(), a.fetchCommand(), a.evidenceCommand(), a.recheckCommand(),
		}},
		{"Decide:", []*cobra.Command{
			a.approveCommand(), a.reviseCommand(), a.rejectCommand(), a.cancelCommand(), a.continueCommand(), a.inboxCommand(),
		}},
		{"Set up:", []*cobra.Command{a.initCommand(), a.doctorCommand(), a.versionCommand()}},
		{"Operate:", []*cobra.Command{a.serveCommand(), a.tokenCommand(), a.backupCommand(), a.restoreCommand(), a.cleanCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			for _, each := range append(slices.Clone(command.Commands()), command) {
				if each.Name() != "version" {
					a.hostFlags(each.Flags(), each.Name() != "serve")
				}
			}
			command.GroupID, command.Flags().SortFlags = group.title, false
			option.CompleteChoices(command)
			root.AddCommand(command)
		}
	}
	return root
}

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version, and the format of stored data that it writes", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error {
		version := command.Root().Version
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if a.json {
			return json.NewEncoder(os.Stdout).Encode(map[string]any{"version": version, "platform": platform, "format": bus.Format})
		}
		a.stdout.Print(fmt.Sprintf("greenlight %s, for %s; stored format %d", version, platform, bus.Format))
		return nil
	}
	return command
}

// readFlags takes in the variables, and tells of flags that will do nothing.
func (a *app) readFlags(command *cobra.Command) error {
	err := option.FromEnvironment(command.Flags())
	// A client that pushes asks its remote too, so that timeout is its own as well.
	typed := slices.DeleteFunc(a.hosting.Typed(command.Flags()), func(name string) bool { return name == "git-timeout" })
	if a.server != "" && len(typed) > 0 && !slices.Contains([]string{"serve", "recheck", "doctor"}, command.Name()) {
		a.stderr.Prose(ui.Yellow("The server has its own settings, so these do nothing here: --" + strings.Join(typed, ", --")))
	}
	return err
}

func printJSON(m proto.Message) error {
	data, err := protojson.MarshalOptions{Multiline: true, EmitDefaultValues: true}.Marshal(m)
	if err != nil {
		return err
	}
	_, err = fmt.Println(string(data))
	return err
}

// exitCode is the code for where a run stands. One that is still working gives success.
func exitCode(run *pb.Run) int {
	state := run.GetState()
	switch {
	case runs.Waiting(run):
		return exitWaiting
	case state == pb.RunState_RUN_STATE_REJECTED || state == pb.RunState_RUN_STATE_CANCELLED:
		return exitStopped
	case state == pb.RunState_RUN_STATE_FAILED && run.GetCause() == pb.Cause_CAUSE_SETUP:
		return exitUsage
	case state == pb.RunState_RUN_STATE_FAILED:
		return exitFailed
	}
	return exitSucceeded
}

// report tells of something that was done, to a person and with --json to a script.
func (a *app) report(text string, fields map[string]any) error {
	a.stderr.Print(text)
	if a.json {
		return json.NewEncoder(os.Stdout).Encode(fields)
	}
	return nil
}
