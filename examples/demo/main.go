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

func main() {
	example := flag.String("example", "shop", "shop or shop-python")
	program := flag.String("greenlight", "bin/greenlight", "the program to run")
	flag.Parse()
	if err := demo(context.Background(), *program, *example); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(ctx context.Context, program, example string) error {
	recording, err := os.ReadFile(filepath.Join("examples", "demo", example+".json"))
	if err != nil {
		return fmt.Errorf("there is no example %q; choose shop or shop-python", example)
	}
	dir, err := os.MkdirTemp("", "greenlight-demo-")
	if err != nil {
		return err
	}
	repo := git.Repo{Dir: filepath.Join(dir, example)}.Isolated().As("Demo", "demo@localhost", time.Unix(1e9, 0))
	err = os.CopyFS(repo.Dir, os.DirFS(filepath.Join("examples", example)))
	for _, args := range [][]string{{"init", "--quiet", "--initial-branch=main"}, {"add", "."}, {"commit", "--quiet", "-m", "Open the shop"}} {
		if err == nil {
			_, err = repo.Run(ctx, args...)
		}
	}
	if err != nil {
		return err
	}
	run := exec.CommandContext(ctx, program, "run", "Fix the failing tests", "--repo", repo.Dir, "--branch", branch,
		"--yes", "--data-dir", filepath.Join(dir, "data"))
	run.Stdin, run.Stderr = os.Stdin, os.Stderr
	if os.Getenv("OPENAI_API_KEY")+os.Getenv("OPENAI_BASE_URL")+os.Getenv("ANTHROPIC_API_KEY") == "" {
		var script modeltest.Script
		if err := json.Unmarshal(recording, &script); err != nil {
			return err
		}
		server := httptest.NewServer(modeltest.New(script))
		defer server.Close()
		fmt.Println("No model endpoint is set, so the model's replies are recorded ones, replayed over HTTP. All else is real.")
		run.Args, run.Env = append(run.Args, "--model", "recorded"), append(os.Environ(), "OPENAI_BASE_URL="+server.URL)
		if err := getImage(ctx, repo.Dir); err != nil {
			fmt.Printf("%v, so the recorded commands run in the local sandbox: on this machine, with no isolation.\n", err)
			run.Args = append(run.Args, "--sandbox", "local")
		}
		fmt.Println()
	}
	if err := run.Run(); err != nil {
		return fmt.Errorf("greenlight did not deliver (%w); its runs are in --data-dir %s", err, filepath.Join(dir, "data"))
	}
	fmt.Printf("\n$ git -C %s show %s\n", repo.Dir, branch)
	return repo.Pipe(ctx, nil, os.Stdout, "show", branch)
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
	if pull.Stdout = os.Stdout; pull.Run() != nil {
		return fmt.Errorf("%s could not be pulled", config.Image)
	}
	return nil
}
