// Command demo repairs a copy of one of the examples with bin/greenlight. Run it with `make demo`.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/modeltest"
)

const branch = "fix-the-shop"

// A demo is one run on a copy of an example.
type demo struct {
	program, example string
	// open leaves the diff for a person to approve in a browser.
	open bool

	repo    git.Repo
	dataDir string
	env     []string
}

func main() {
	d := &demo{env: os.Environ()}
	flag.StringVar(&d.example, "example", "shop", "shop or shop-python")
	flag.StringVar(&d.program, "greenlight", "bin/greenlight", "the program to run")
	flag.BoolVar(&d.open, "open", false, "stop at the diff gate, and open the review page")
	flag.Parse()
	if err := d.run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (d *demo) run(ctx context.Context) error {
	recording, err := os.ReadFile(filepath.Join("examples", "demo", d.example+".json"))
	if err != nil {
		return fmt.Errorf("there is no example %q; choose shop or shop-python", d.example)
	}
	if err := d.copyExample(ctx); err != nil {
		return err
	}
	if os.Getenv("OPENAI_API_KEY")+os.Getenv("OPENAI_BASE_URL")+os.Getenv("ANTHROPIC_API_KEY") == "" {
		stop, err := d.replay(ctx, recording)
		if err != nil {
			return err
		}
		defer stop()
	}
	if d.open {
		return d.reviewInBrowser(ctx)
	}
	run := d.task(ctx, "--yes")
	run.Stdin = os.Stdin
	if err := run.Run(); err != nil {
		return fmt.Errorf("greenlight did not deliver (%w); its runs are in --data-dir %s", err, d.dataDir)
	}
	fmt.Printf("\n$ git -C %s show %s\n", d.repo.Dir, branch)
	return d.repo.Pipe(ctx, nil, os.Stdout, "show", branch)
}

// copyExample makes a repository of it, in a temporary folder.
func (d *demo) copyExample(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "greenlight-demo-")
	if err != nil {
		return err
	}
	d.dataDir = filepath.Join(dir, "data")
	d.repo = git.Repo{Dir: filepath.Join(dir, d.example)}.Isolated().As("Demo", "demo@localhost", time.Unix(1e9, 0))
	if err := os.CopyFS(d.repo.Dir, os.DirFS(filepath.Join("examples", d.example))); err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "--quiet", "--initial-branch=main"}, {"add", "."}, {"commit", "--quiet", "-m", "Open the shop"}} {
		if _, err := d.repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// replay serves the recorded replies in place of a model.
func (d *demo) replay(ctx context.Context, recording []byte) (stop func(), err error) {
	var script modeltest.Script
	if err := json.Unmarshal(recording, &script); err != nil {
		return nil, err
	}
	server := httptest.NewServer(modeltest.New(script))
	fmt.Println("No model endpoint is set, so the model's replies are recorded ones, replayed over HTTP. All else is real.")
	d.env = append(d.env, "OPENAI_BASE_URL="+server.URL, "GREENLIGHT_MODEL=recorded")
	if err := getImage(ctx, d.repo.Dir); err != nil {
		fmt.Printf("%v, so the recorded commands run in the local sandbox: on this machine, with no isolation.\n", err)
		d.env = append(d.env, "GREENLIGHT_SANDBOX=local")
	}
	fmt.Println()
	return server.Close, nil
}

func (d *demo) greenlight(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, d.program, append(args, "--data-dir", d.dataDir)...)
	command.Env, command.Stderr = d.env, os.Stderr
	return command
}

func (d *demo) task(ctx context.Context, flags ...string) *exec.Cmd {
	args := []string{"run", "Fix the failing tests", "--repo", d.repo.Dir, "--branch", branch}
	return d.greenlight(ctx, append(args, flags...)...)
}

// reviewInBrowser takes the run to its diff gate, and serves its page until it is interrupted.
func (d *demo) reviewInBrowser(ctx context.Context) error {
	printed, err := d.task(ctx, "--auto-approve", "plan", "--json").Output()
	var run struct{ ID string }
	if json.Unmarshal(printed, &run) != nil {
		return fmt.Errorf("greenlight did not start the run: %w", err)
	}
	fmt.Printf("\n$ greenlight open %s --data-dir %s\n", run.ID, d.dataDir)
	open := d.greenlight(ctx, "open", run.ID)
	open.Stdout = os.Stdout
	return open.Run()
}

// getImage makes sure that the engine has the example's image, or says why it cannot.
func getImage(ctx context.Context, dir string) error {
	var config struct{ Image string }
	data, err := os.ReadFile(filepath.Join(dir, "greenlight.yaml"))
	if err := errors.Join(err, yaml.Unmarshal(data, &config)); err != nil {
		return err
	}
	if exec.CommandContext(ctx, "docker", "version").Run() != nil {
		return errors.New("Docker does not answer") //nolint:staticcheck // a name, at the start of a sentence
	}
	if exec.CommandContext(ctx, "docker", "image", "inspect", config.Image).Run() == nil {
		return nil
	}
	fmt.Printf("Pulling %s…\n", config.Image)
	pull := exec.CommandContext(ctx, "docker", "pull", config.Image)
	pull.Stdout = os.Stdout
	if pull.Run() != nil {
		return fmt.Errorf("%s could not be pulled", config.Image)
	}
	return nil
}
