package batch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
)

func defaults() project.Task {
	return project.Task{Spec: &pb.RunSpec{Limits: &pb.Limits{MaxPlans: 2}, Environment: &pb.Environment{Env: map[string]string{"TZ": "UTC"}}}}
}

func read(t *testing.T, content string, defaults project.Task) []*Task {
	tasks, problems, err := Read(strings.NewReader(content), defaults)
	require.NoError(t, err)
	require.Empty(t, problems)
	return tasks
}

func TestALineOverridesOnlyItself(t *testing.T) {
	flags := defaults()
	flags.Spec.Checks, flags.Spec.Environment.Dockerfile = []string{"make"}, "Dockerfile"
	tasks := read(t,
		`{"id": 7, "task": "\ud83d\ude00", "check": "go vet", "image": "go", "env": {"N": 1}, "max-cost": 0.5, "max_plans": 5.0, "ref": null}`+
			"\n"+`{"task": "Plain"}`, flags)
	own, plain := tasks[0].Spec, tasks[1].Spec
	require.Equal(t, []any{"7", "😀", []string{"go vet"}, "", 0.5, uint32(5)},
		[]any{
			tasks[0].ID, own.GetTask(), own.GetChecks(), own.GetEnvironment().GetDockerfile(), own.GetLimits().GetMaxCost(),
			own.GetLimits().GetMaxPlans(),
		})
	require.Equal(t, map[string]string{"TZ": "UTC", "N": "1"}, own.GetEnvironment().GetEnv())
	require.Equal(t, []any{[]string{"make"}, map[string]string{"TZ": "UTC"}}, []any{plain.GetChecks(), plain.GetEnvironment().GetEnv()})
}

func TestATaskKeepsItsIdHoweverItIsSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("\r\n" + `{ "ref":"v1", "task":"Café" }` + "\r\n")
	require.Equal(t, read(t, `{"task": "Caf\u00e9", "ref": "v1"}`, defaults())[0].ID, read(t, utf16, defaults())[0].ID)
}

func TestWhatIsNoFileOfTasks(t *testing.T) {
	for content, want := range map[string]string{
		"\n": "it has no tasks", "[\n{}\n]": "jq -c", "{}\r{}": "CR alone",
		strings.Repeat("x", maxLine+1): "line 1: it is over the limit of 16 MiB", strings.Repeat("x\n", 1e6): "line 101: not read",
	} {
		_, problems, err := Read(strings.NewReader(content), defaults())
		if err == nil {
			err = problems.Err("file")
		}
		require.ErrorContains(t, err, want)
	}
}

func TestAnInstanceNamesItsPublishedImage(t *testing.T) {
	task := read(t, `{"instance_id": "Acme__Shop-12", "repo": "Acme/Shop", "base_commit": "abc", "problem_statement": "Wrong"}`, defaults())[0]
	require.Equal(t, "swebench/sweb.eval.x86_64.acme_1776_shop-12:latest", task.Spec.GetEnvironment().GetImage())
	require.Equal(t, "https://github.com/Acme/Shop.git abc", task.Repo+" "+task.Ref)
}
