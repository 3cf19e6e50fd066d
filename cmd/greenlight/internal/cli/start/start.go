// Package start holds the commands that create a run.
package start

import (
	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Command makes a command create a run of some kind. read takes the task from the arguments.
func Command(
	a *app.App, kind pb.RunKind, command *cobra.Command, read func(*Flags, []string) error,
) (*cobra.Command, *Flags) {
	f := &Flags{Spec: &pb.RunSpec{Kind: kind, Environment: &pb.Environment{}}}
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := read(f, args); err != nil {
			return err
		}
		c, run, err := Create(command.Context(), a, f, command.Flags())
		if err != nil {
			return err
		}
		defer c.Close()
		follow.TellLowered(a, f.Spec, run)
		how := follow.Options{History: true, Detach: f.detach, Clone: checkout.Origin(command.Context(), run)}
		return follow.Run(command.Context(), a, c, run, how)
	}
	f.define(a, command.Flags())
	return command, f
}

// RunCommand makes `greenlight run`.
func RunCommand(a *app.App) *cobra.Command {
	command, _ := Command(a, pb.RunKind_RUN_KIND_CHANGE, &cobra.Command{
		Use: "run TASK", Short: "Carry out a task and deliver a new branch",
	}, (*Flags).readTask)
	return command
}

// AskCommand makes `greenlight ask`.
func AskCommand(a *app.App) *cobra.Command {
	command, f := Command(a, pb.RunKind_RUN_KIND_ASK, &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Research a question and print the answer",
	}, (*Flags).readTask)
	command.Flags().BoolVar(&f.noRepo, "no-repo", false, "the question is not about a repository")
	return command
}

// ReviewCommand makes `greenlight review`.
func ReviewCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "review BASE..HEAD [FOCUS]", Short: "Review a range of commits"}
	command, f := Command(a, pb.RunKind_RUN_KIND_REVIEW, command, (*Flags).readRange)
	command.Flags().BoolVar(&f.Spec.FailOnBlocking, "fail-on-blocking", false,
		"exit with 1 if a finding is blocking, or the review was not finished")
	return command
}
