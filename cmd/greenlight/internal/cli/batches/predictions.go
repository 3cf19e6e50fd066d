package batches

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// checkPredictions finds now what would otherwise fail after the whole batch.
func (b *batcher) checkPredictions() error {
	if b.predictions == "" {
		return nil
	}
	tasks, _ := os.Stat(b.file)
	target, _ := os.Stat(b.predictions)
	switch {
	case !strings.HasSuffix(b.predictions, ".jsonl") || target != nil && target.IsDir():
		return errors.New("--predictions must name a file that ends in .jsonl, as SWE-bench tells the format by that")
	case os.SameFile(tasks, target):
		return errors.New("--predictions would overwrite the tasks; name another file")
	case !slices.ContainsFunc(b.Tasks, func(task *batch.Task) bool { return task.Instance }):
		return errors.New("--predictions is for SWE-bench instances, and no line has an instance_id")
	}
	if err := unix.Access(filepath.Dir(b.predictions), unix.W_OK); err != nil {
		return fmt.Errorf("--predictions cannot be written in %s: %w", filepath.Dir(b.predictions), err)
	}
	return nil
}

// writePredictions replaces the file with the work of each instance that has a run.
func (b *batcher) writePredictions(ctx context.Context) error {
	var lines bytes.Buffer
	for _, task := range b.Tasks {
		if !task.Instance || task.Run == nil {
			continue
		}
		var prediction batch.Prediction
		err := client.WithRetries(ctx, func() (err error) {
			prediction, err = b.predict(ctx, task)
			return err
		})
		if err != nil {
			return err
		}
		if err := json.NewEncoder(&lines).Encode(prediction); err != nil {
			return err
		}
	}
	err := app.Save(b.predictions, func(file *os.File) error {
		_, err := file.Write(lines.Bytes())
		return err
	})
	if err != nil {
		return err
	}
	count := bytes.Count(lines.Bytes(), []byte("\n"))
	b.Stderr.Print("Wrote " + prose.Count(count, "prediction") + " to " + prose.Line(b.predictions))
	return nil
}

func (b *batcher) predict(ctx context.Context, task *batch.Task) (batch.Prediction, error) {
	var patch strings.Builder
	response, err := b.client.GetRun(ctx, &pb.GetRunRequest{RunId: task.Run.GetId()})
	if err != nil {
		return batch.Prediction{}, err
	}
	run := response.GetRun()
	if run.GetDiff().GetPatch() != nil && app.ExitCode(run) != app.ExitStopped {
		err = b.client.DownloadPatch(ctx, run, &patch)
	}
	if err == nil && !utf8.ValidString(patch.String()) {
		b.Stderr.Prose(ui.Yellow("The patch of " + prose.Line(task.ID) + " is not UTF-8, which JSON cannot hold, " +
			"so its prediction may not apply."))
	}
	return batch.Prediction{Instance: task.ID, Model: "greenlight-" + run.GetSpec().GetModel(), Patch: patch.String()}, err
}
