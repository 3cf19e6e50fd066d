package attest

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/evidence"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

// A recheck tests whether what a file of evidence says is true.
// An error means that it could not be done, and a fault that the file does not hold.
type recheck struct {
	*app.App
	keyFile, repo, image string
	unpinned, dryRun     bool
	result               pb.Recheck
}

// RecheckCommand is `greenlight recheck`.
func RecheckCommand(a *app.App) *cobra.Command {
	r := &recheck{App: a}
	command := &cobra.Command{Use: "recheck FILE", Short: "Verify a run's evidence, and run its checks again with no model", Args: app.OneFile}
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := r.examine(command.Context(), args[0]); err != nil {
			return err
		}
		r.result.Holds = len(r.result.GetFaults()) == 0 && !r.dryRun
		if len(r.result.GetFaults()) > 0 {
			a.Code = app.ExitFailed
		}
		a.Stderr.Rechecked(&r.result)
		if a.JSON {
			return app.PrintJSON(&r.result)
		}
		return nil
	}
	flags := command.Flags()
	flags.StringVar(&r.keyFile, "public-key", "", "a `file` with the signer's public keys (default: this installation's)")
	flags.StringVar(&r.repo, "repo", ".", "the repository's `folder`")
	flags.BoolVar(&r.dryRun, "dry-run", false, "verify the file and its patch, show what would run, and run nothing")
	flags.StringVar(&r.image, "image", "", "the `name` of an image to use in place of the attested one")
	flags.BoolVar(&r.unpinned, "unpinned", false, "where the attested image cannot be had, take it by its name or build its Dockerfile")
	flags.Var(option.Choice(&a.Sandbox, "docker", "local"), "sandbox", "where the checks run; local isolates nothing (default docker)")
	// A variable that was set for one's own runs must not weaken the recheck of another's.
	option.TypedOnly(flags, "dry-run", "image", "unpinned", "sandbox")
	return command
}

func (r *recheck) fault(format string, args ...any) {
	r.result.Faults = append(r.result.Faults, fmt.Sprintf(format, args...))
}

func (r *recheck) caveat(format string, args ...any) {
	r.result.Caveats = append(r.result.Caveats, fmt.Sprintf(format, args...))
}

func (r *recheck) examine(ctx context.Context, name string) error {
	if r.Backend() == pb.Sandbox_SANDBOX_LOCAL && (r.image != "" || r.unpinned) {
		return errors.New("--sandbox local has no image, so cannot go with --image or --unpinned")
	}
	file, err := readUpTo(name, evidence.MaxFile)
	if err != nil {
		return err
	}
	trusted, err := r.trustedKeys(ctx)
	if err != nil {
		return err
	}
	key := evidence.ChooseKey(file, trusted)
	r.result.KeyId = evidence.KeyID(key)
	attested, err := evidence.Verify(ctx, file, key)
	if err != nil {
		r.fault("%v", err)
		return nil
	}
	r.result.Run = attested.GetRun()
	r.Stderr.Attested(attested, r.result.GetKeyId())

	root, err := source.Root(ctx, r.repo)
	if err != nil {
		return err
	}
	archive, err := os.CreateTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer archive.Close()
	_ = os.Remove(archive.Name()) // it lives as long as it is open
	r.Stderr.Status("reading the repository…")
	warn := func(text string) { r.Stderr.Prose(ui.Yellow(prose.Line(text))) }
	err = source.Rebuild(ctx, root, attested, warn, archive)
	if errors.Is(err, source.ErrOtherTree) {
		r.fault("%v", err)
		return nil
	}
	if err != nil {
		return err
	}
	r.Stderr.Print("  " + ui.Green("✓") + " the base and the patch give that tree")
	if len(attested.GetRun().GetSpec().GetChecks()) == 0 {
		r.fault("%s", outcomeCaveat(attested.GetRun()))
		return nil
	}
	return r.rerun(ctx, attested, archive)
}

func (r *recheck) trustedKeys(ctx context.Context) ([]ed25519.PublicKey, error) {
	if r.keyFile == "" {
		own, err := ownKey(ctx, r.App, "give the signer's with --public-key FILE")
		if err != nil {
			return nil, err
		}
		return evidence.ParseKeys(keyFile(own))
	}
	const maxKeyFile = 1 << 20
	saved, err := readUpTo(r.keyFile, maxKeyFile)
	if err != nil {
		return nil, fmt.Errorf("--public-key: %w", err)
	}
	keys, err := evidence.ParseKeys(string(saved))
	if err != nil {
		return nil, fmt.Errorf("--public-key %s: %w", r.keyFile, err)
	}
	return keys, nil
}

// readUpTo gives one byte more than the limit of a file that is longer, which is enough to make it fail.
func readUpTo(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// compare records how the new run differs from the attested one.
func (r *recheck) compare(attested *pb.Evidence, again *pb.Run, tests []*pb.TestResult) {
	run := attested.GetRun()
	verdict := again.GetVerdict()
	if checked := again.GetDiff().GetTree(); checked != run.GetDiff().GetTree() {
		r.fault("the files that were checked here give tree %s, not the attested one; check this clone's git attributes", checked)
	}
	if verdict.GetOutcome() != run.GetVerdict().GetOutcome() {
		r.fault("the verdict is not the attested one: %s", verdict.GetSummary())
	} else if caveat := outcomeCaveat(run); caveat != "" {
		r.caveat("the file says that %s", caveat)
	}
	r.result.Verdict = verdict
	r.result.Differences = evidence.Compare(attested.GetTests(), tests)
	if len(r.result.GetDifferences()) > 0 {
		r.fault("%s did not end as attested", prose.Count(len(r.result.GetDifferences()), "test"))
	}
	// A registry's digest covers an image for each platform.
	was, used := run.GetVerdict().GetChecks().GetBaseImage(), verdict.GetChecks().GetBaseImage()
	if was.GetId() != "" && used.GetId() != "" && !sameImage(was, used) {
		r.caveat("the image's id was %s in the run, and is %s here", was.GetId(), used.GetId())
	}
}
