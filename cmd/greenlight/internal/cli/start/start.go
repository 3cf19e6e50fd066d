// Package start holds the commands that create a run.
package start

import (
	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// newCommand makes a command that creates a run of some kind, and follows it. read takes the task from the arguments.
func newCommand(a *app.App, kind pb.RunKind, read func(*Flags, []string) error) (*cobra.Command, *Flags) {
	command := &cobra.Command{ValidArgsFunction: cobra.NoFileCompletions}
	f := NewFlags(a, kind, command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := read(f, args); err != nil {
			return err
		}
		c, run, err := Create(ctx, a, f, command.Flags())
		if err != nil {
			return err
		}
		defer c.Close()
		follow.TellLowered(a, f.Spec, run)
		how := follow.Options{History: true, Detach: f.detach, Clone: checkout.Origin(ctx, run)}
		return follow.Run(ctx, a, c, run, how)
	}
	return command, f
}

// RunCommand makes `greenlight run`.
func RunCommand(a *app.App) *cobra.Command {
	command, _ := newCommand(a, pb.RunKind_RUN_KIND_CHANGE, (*Flags).readTask)
	command.Use = "run TASK"
	command.Short = "Carry out a task and deliver a new branch"
	return command
}

// AskCommand makes `greenlight ask`.
func AskCommand(a *app.App) *cobra.Command {
	command, f := newCommand(a, pb.RunKind_RUN_KIND_ASK, (*Flags).readTask)
	command.Use = "ask QUESTION"
	command.Short = "Research a question and print the answer"
	command.Flags().BoolVar(&f.noRepo, "no-repo", false, "the question is not about a repository")
	return command
}

// ReviewCommand makes `greenlight review`.
func ReviewCommand(a *app.App) *cobra.Command {
	command, f := newCommand(a, pb.RunKind_RUN_KIND_REVIEW, (*Flags).readRange)
	command.Use = "review BASE..HEAD [FOCUS]"
	command.Short = "Review a range of commits"
	command.Flags().BoolVar(&f.Spec.FailOnBlocking, "fail-on-blocking", false,
		"exit with 1 if a finding is blocking, or the review was not finished")
	return command
}
