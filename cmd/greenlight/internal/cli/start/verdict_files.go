package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
)

// verdictFiles name the files that a verification writes when it ends. Either may be empty.
type verdictFiles struct {
	markdown, evidence string
}

func (v *verdictFiles) define(flags *pflag.FlagSet) {
	flags.StringVar(&v.markdown, "markdown", "", "a `file` to which the verdict is appended as Markdown, such as $GITHUB_STEP_SUMMARY")
	flags.StringVar(&v.evidence, "evidence", "", "a new `file` for the signed evidence; a change that fails gets none")
}

// check finds before the run what would otherwise go wrong after it.
func (v *verdictFiles) check(detach bool) error {
	switch {
	case detach && v.markdown+v.evidence != "":
		return errors.New("--markdown and --evidence are written when the run ends, so cannot go with --detach")
	case v.markdown == "-" || v.evidence == "-":
		return errors.New("--markdown and --evidence take the name of a file, not -")
	case v.markdown != "" && filepath.Clean(v.markdown) == filepath.Clean(v.evidence):
		return errors.New("--markdown and --evidence name the same file")
	}
	if _, err := os.Lstat(v.evidence); err == nil {
		return fmt.Errorf("--evidence: %s exists, and is never overwritten; give another name", v.evidence)
	}
	if isFolder(v.markdown) {
		return fmt.Errorf("--markdown: %s is a folder; name a file", v.markdown)
	}
	for _, name := range []string{v.markdown, v.evidence} {
		if name != "" && !isFolder(filepath.Dir(name)) {
			return fmt.Errorf("cannot write %s, as there is no folder %s", name, filepath.Dir(name))
		}
	}
	return nil
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (v *verdictFiles) write(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) error {
	return errors.Join(v.appendMarkdown(run), v.saveEvidence(ctx, a, c, run))
}

func (v *verdictFiles) appendMarkdown(run *pb.Run) error {
	if v.markdown == "" {
		return nil
	}
	file, err := os.OpenFile(v.markdown, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("--markdown: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return fmt.Errorf("--markdown: %w", err)
	}
	_, err = file.WriteString(report.JobSummary(run, int(info.Size())))
	if err := cmp.Or(err, file.Close()); err != nil {
		return fmt.Errorf("--markdown: %w", err)
	}
	return nil
}

func (v *verdictFiles) saveEvidence(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) error {
	if v.evidence == "" {
		return nil
	}
	if run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED {
		a.Stderr.Warn("No evidence is written, as nothing is signed for a change that failed or has no verdict.")
		return nil
	}
	err := app.SaveNew(v.evidence, func(w *os.File) error { return c.Download(ctx, run, pb.Artifact_ARTIFACT_EVIDENCE, nil, w) })
	if err != nil {
		return fmt.Errorf("--evidence: %w", err)
	}
	a.Stderr.Print("  The evidence is in " + prose.Line(v.evidence))
	return nil
}
