package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/executor/docker"
)

// A finding is the result of one of doctor's checks.
type finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Check git, the engine, the endpoint and tool calling", Args: cobra.NoArgs}
	command.Long = command.Short + ". It makes one small model call.\nWith --server it checks git and the gateway."
	command.RunE = func(command *cobra.Command, _ []string) error {
		var findings []finding
		a.examine(command.Context(), func(name, detail string, err error) {
			mark := ui.Green("✓")
			if err != nil {
				mark, detail, a.code = ui.Red("✗"), status.Convert(err).Message(), exitUsage
			}
			if findings = append(findings, finding{name, err == nil, detail}); !a.json {
				a.stdout.Prose(fmt.Sprintf("%s %-13s%s", mark, name, prose.Line(detail)))
			}
		})
		if a.json {
			return json.NewEncoder(os.Stdout).Encode(map[string]any{"ok": a.code == exitSucceeded, "checks": findings})
		}
		return nil
	}
	command.Flags().StringVar(&a.model, "model", "", "the `name` of the model to try (default "+operator.DefaultModel+")")
	command.Flags().Var(option.Choice(&a.sandbox, "docker", "local"), "sandbox", "the back end to check (default docker)")
	return command
}

func (a *app) examine(ctx context.Context, report func(name, detail string, err error)) {
	version, err := git.Version(ctx)
	report("git", version, err)
	config := new(pb.RunSpec)
	if root, err := source.Root(ctx, "."); err == nil {
		name, content, err := source.ReadConfig(root)
		if err == nil {
			config, err = project.ParseConfigNamed(name, string(content))
		}
		if name != "" || err != nil {
			report("settings", name+" is well formed", err)
		}
	}
	if a.server != "" {
		c, err := a.connect(ctx, false)
		if err == nil {
			defer c.close()
			_, err = c.ListRuns(ctx, &pb.ListRunsRequest{PageSize: 1})
		}
		report("gateway", a.server+" answers and takes the token", err)
		return
	}
	if a.backend() == pb.Sandbox_SANDBOX_LOCAL {
		report("engine", "not needed by the local sandbox", nil)
	} else {
		engine := &docker.Engine{Runtime: a.hosting.Runtime}
		defer engine.Close()
		description, err := engine.Describe(ctx)
		report("engine", description, err)
	}
	name := cmp.Or(a.model, config.GetModel(), operator.DefaultModel)
	endpoint, err := a.hosting.Endpoint()
	endpoint.Patience, endpoint.Timeout = 0, min(endpoint.Timeout, 2*time.Minute)
	var calls bool
	if err = cmp.Or(err, endpoint.Check()); err == nil {
		calls, err = model.New(endpoint).CallsTools(ctx, name)
	}
	report("endpoint", name+" answers at "+endpoint.String(), err)
	switch {
	case err != nil:
		err = errors.New("not tried, as the endpoint gave no reply")
	case !calls:
		err = fmt.Errorf("%s answered without calling the tool that it was told to; choose a --model that can, and turn tool calling on in its server", name)
	}
	report("tool calling", "the model called a tool", err)
}
