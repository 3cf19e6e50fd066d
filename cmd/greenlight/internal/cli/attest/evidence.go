// Package attest holds the commands that write a run's evidence and recheck it.
package attest

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// EvidenceCommand makes `greenlight evidence`.
func EvidenceCommand(a *app.App) *cobra.Command {
	var output string
	var publicKey, rotate, distrustOld bool
	write := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if output == "" {
			return errors.New("give the file to write with -o FILE, or -o - for standard output")
		}
		download := func(w *os.File) error { return c.Download(ctx, run, pb.Artifact_ARTIFACT_EVIDENCE, nil, w) }
		if err := app.SaveNew(output, download); err != nil {
			return err
		}
		if caveat := outcomeCaveat(run); caveat != "" {
			a.Stderr.Warn("It says that " + caveat + ".")
		}
		if run.GetSource().GetUncommittedFiles() > 0 {
			a.Stderr.Warn("It holds the uncommitted work that the run started from: " + runs.Uncommitted(run.GetSource()))
		}
		if output == "-" {
			return nil
		}
		a.Stderr.Print("Wrote " + prose.Line(output) + ". Whoever has it can read the task, the patch, " +
			"the settings and the checks' output.")
		if a.JSON {
			return app.PrintJSON(run)
		}
		return nil
	}
	command := a.OnRun("evidence ID -o FILE", "Write a signed record of a run, which anyone can recheck", app.NoWorkers, write)
	ofRun := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case distrustOld && !rotate:
			return errors.New("--distrust-old-keys needs --rotate-key")
		case rotate && (len(args) > 0 || publicKey || output != ""):
			return errors.New("--rotate-key takes no run, --public-key or --output: one key signs for the whole installation")
		case rotate:
			return rotateKey(command.Context(), a, distrustOld)
		case !publicKey:
			return ofRun(command, args)
		case len(args) > 0:
			return errors.New("--public-key takes no run: one key signs for the whole installation")
		}
		return printKey(command.Context(), a, cmp.Or(output, "-"))
	}
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "", "the new `file`, or - for standard output")
	flags.BoolVar(&publicKey, "public-key", false, "print the keys that verify this installation's evidence, newest first")
	flags.BoolVar(&rotate, "rotate-key", false, "as the operator, sign with a new key from now on; old evidence still verifies")
	flags.BoolVar(&distrustOld, "distrust-old-keys", false, "with --rotate-key, after a leak: old evidence no longer verifies")
	option.TypedOnly(flags, "public-key", "output", "rotate-key", "distrust-old-keys")
	return command
}

// outcomeCaveat says what a run's checks do not show, if they did not plainly pass.
func outcomeCaveat(run *pb.Run) string {
	switch run.GetVerdict().GetOutcome() {
	case pb.Outcome_OUTCOME_UNVERIFIED:
		return "the run had no checks, so nothing shows that the change works"
	case pb.Outcome_OUTCOME_CHANGED_TESTS:
		if runs.VerifiesOnly(run.GetSpec()) {
			return "the checks pass, but not with the tests as they were, and that nobody approved this"
		}
		return "the checks pass, but not with the tests as they were, and that a person approved this"
	default:
		return ""
	}
}
