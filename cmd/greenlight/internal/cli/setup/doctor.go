package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/executor"
)

// A finding is the result of one of doctor's checks.
type finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Warning marks what works, but not fully or not for long.
	Warning bool `json:"warning,omitempty"`
}

// A reporter takes each finding as it is made.
type reporter func(finding)

// check reports detail, or else the error.
func (r reporter) check(name, detail string, err error) {
	if err != nil {
		detail = client.Message(err)
	}
	r(finding{Name: name, OK: err == nil, Detail: detail})
}

// DoctorCommand makes `greenlight doctor`.
func DoctorCommand(a *app.App) *cobra.Command {
	var modelName string
	var forges operator.Forges
	command := &cobra.Command{Use: "doctor", Short: "Check git, the engine, the endpoint and tool calling", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error {
		var findings []finding
		report := func(found finding) {
			findings = append(findings, found)
			mark := ui.Green("✓")
			if found.Warning {
				mark = ui.Yellow("!")
			} else if !found.OK {
				mark = ui.Red("✗")
				a.Code = app.ExitUsage
			}
			if !a.JSON {
				a.Stdout.Prose(fmt.Sprintf("%s %-13s%s", mark, found.Name, prose.Line(found.Detail)))
			}
		}
		examine(command.Context(), a, modelName, report)
		examineForges(command.Context(), a, &forges, report)
		if a.JSON {
			return json.NewEncoder(os.Stdout).Encode(map[string]any{"ok": a.Code == app.ExitSucceeded, "checks": findings})
		}
		return nil
	}
	command.Flags().StringVar(&modelName, "model", "", "the `name` of the model to try (default: the one that a run would choose)")
	command.Flags().Var(option.Choice(&a.Sandbox, "docker", "kubernetes", "local"), "sandbox", "the back end to check (default docker)")
	forges.DefineRepositories(command.Flags())
	return command
}

func examine(ctx context.Context, a *app.App, modelName string, report reporter) {
	version, err := git.Version(ctx)
	report.check("git", version, err)
	config := examineConfig(ctx, report)
	if a.Server != "" {
		c, err := a.Connect(ctx, app.NoWorkers)
		if err == nil {
			defer c.Close()
			_, err = c.ListRuns(ctx, &pb.ListRunsRequest{PageSize: 1})
		}
		report.check("gateway", a.Server+" answers and takes the token", err)
		return
	}
	if err := executor.CheckGuests(); err != nil {
		report.check("install", "", err)
	}
	switch a.Backend() {
	case pb.Sandbox_SANDBOX_LOCAL:
		report.check("engine", "not needed by the local sandbox", nil)
	case pb.Sandbox_SANDBOX_KUBERNETES:
		examineCluster(ctx, a, report)
	default:
		examineEngine(ctx, a, report)
	}
	examineModel(ctx, a, cmp.Or(modelName, config.GetModel()), report)
}

// examineConfig reads the greenlight.yaml of the repository that the user stands in. It is nil if there is none.
func examineConfig(ctx context.Context, report reporter) *pb.RunSpec {
	root, err := source.Root(ctx, ".")
	if err != nil {
		return nil
	}
	var config *pb.RunSpec
	name, content, err := source.ReadConfig(root)
	if err == nil {
		config, err = project.ParseConfig(name, string(content))
	}
	if name != "" || err != nil {
		report.check("settings", name+" is well formed", err)
	}
	return config
}
