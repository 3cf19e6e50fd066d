package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestAPlanCanMoveToAnotherImageThatTheOperatorAllows(t *testing.T) {
	w := newWorld(t, files{"version": "18\n"}, script{}).inDocker("")
	old := testbed.Derive(t, testbed.BareImage, "echo 18 > /runtime", "USER 0")
	next := testbed.Derive(t, testbed.BareImage, "echo 22 > /runtime", "USER 0")
	s := asking(doing([]string{"version"}, command("cp /runtime version")), "image", next)
	s.Planner = append(asking(doing(nil), "image", "forbidden:1").Planner, s.Planner...)
	w.model.Add(s)
	w.set("GREENLIGHT_ALLOW_IMAGE=greenlight-test-*")
	w.cli("run", "Upgrade", "--image", "forbidden:1").exits(2).says("forbidden:1 is not among the images that the operator allows")

	id := w.cli("run", "Upgrade", "--image", old, "--check", "cmp /runtime version && grep 22 version", "--yes", "--json").exits(3).
		says("Asks for the image: " + next).run().GetId()
	require.Contains(t, w.told("planner"), "forbidden:1 is not among the images")
	run := w.json(0, "approve", id)
	require.Contains(t, run.GetVerdict().GetSummary(), "; the checks ran on the image "+next)
	require.Equal(t, "22\n", w.repo.Show(run.GetBranch(), "version"))
}

func TestAPlansSetupThatFailsGoesBackToThePlanner(t *testing.T) {
	s := asking(greet(), "setup", "echo no such thing; false")
	s.Planner = append(s.Planner, asking(greet(), "setup", "true").Planner...)
	s.Executor = append(replies{command("true")}, s.Executor...)
	w := newWorld(t, greeting, s)
	w.cli("run", "Greet", "--auto-approve", "all").exits(0)
	require.Contains(t, w.told("planner"), "no such thing")
}

func TestLockFilesComeWithTheirManifests(t *testing.T) {
	w := newWorld(t, files{
		"web/package.json": "{}",
		"pnpm-lock.yaml":   "",
		"api/go.mod":       "",
	}, doing([]string{"web/package.json", "api/go.mod"}))
	w.cli("run", "Add", "--check", "true").exits(3).says("may change: web/package.json, api/go.mod, pnpm-lock.yaml, api/go.sum")
}

func TestAMonorepoAtAFixedPath(t *testing.T) {
	config := "workdir: ./services/api/\nworkspace: /app\nsetup: pwd > /tmp/where\n" +
		"checks: ['cat /tmp/where ../../built; grep hello greeting']\n"
	w := newWorld(t, files{"services/api/greeting": "bye\n", "greenlight.yaml": config},
		doing([]string{"services/api"}, write("/app/services/api/greeting", "hello\n"),
			command("rm -r /app/services/api/none; git log --oneline"))).inDocker("")
	image := testbed.Derive(t, testbed.FullImage, "git init -q /app; echo by the image > /app/built", "USER 0")
	run := w.json(0, "run", "Greet", "--yes", "--image", image)
	require.Equal(t, "/app/services/api\nby the image\nhello\n", run.GetVerdict().GetChecks().GetResults()[0].GetOutput())
	require.Equal(t, []string{"services/api/greeting"}, w.changed(run))
	require.Contains(t, w.told("executor"), "Add files")
	w.cli("run", "Greet", "--workdir", "services/web").exits(2).says("the repository has no folder services/web")
}

func TestADockerfileIsBuiltThroughTheTunnelAndAgainOnTheChange(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker("")
	w.repo.Commit(files{
		".dockerignore":   "other\n",
		"greenlight.yaml": "dockerfile: ci/Dockerfile\nchecks: ['cat /fetched; ls /copy; grep hello /copy/greeting']\n",
		"ci/Dockerfile":   "FROM " + testbed.FullImage + "\nRUN curl -fsSk -o /fetched " + w.registry().URL + "/open/x/\nCOPY . /copy\n",
	})
	run := w.json(0, "run", "Greet", "--yes")
	require.Regexp(t, `^<a href.*</a>ci\ngreenlight.yaml\ngreeting\nhello\n$`, run.GetVerdict().GetChecks().GetResults()[0].GetOutput())
	require.Empty(t, w.containers(run))

	w.repo.Commit(files{"ci/Dockerfile": "FROM " + testbed.BareImage + "\nRUN echo it broke && false\n"})
	w.cli("run", "Greet").exits(2).says("ci/Dockerfile does not build", "it broke")

	w.repo.Commit(files{"ci/Dockerfile": "FROM " + testbed.BareImage + "\n"})
	w.cli("init", "--allow-image", "*").exits(2).says("--allow-image dockerfile")
	w.trial("--allow-image", "dockerfile")
	require.NotContains(t, testbed.Docker(t, "inspect", "--format", "{{.RepoTags}}", testbed.BareImage), "greenlight-prepared")
}

// counter is a service that says how many requests it has had.
const counter = `
services:
  counter:
    image: ` + testbed.FullImage + `
    env: [START=10]
    port: 8000
    command: [node, -e, "let n = process.env.START; require('http').createServer((_, r) => r.end(++n + ' ')).listen(8000)"]
`

func TestAServiceSharesTheLoopbackAndStartsFreshForEachCheck(t *testing.T) {
	config := counter + "checks: ['curl -fsS localhost:8000 counter:8000', 'curl -fsS 127.0.0.1:8000']\n"
	s := doing([]string{"greeting"}, command("curl -fsS counter:8000 > greeting"))
	held, arrived := stall(done)
	s.Executor[1] = held
	w := newWorld(t, files{"greenlight.yaml": config}, s).inDocker(testbed.FullImage)
	first := w.start("run", "Count", "--yes")
	id := first.await(`Run (\w+)`)[1]
	testbed.Receive(t, arrived)
	containers := strings.Fields(w.containers(&pb.Run{Id: id}))
	require.Len(t, containers, 2)
	require.NoError(t, first.Process.Kill())
	w.command("docker", append([]string{"wait"}, containers...)...).start().wait() // a service ends with its executor

	run := w.json(0, "watch", id)
	results := run.GetVerdict().GetChecks().GetResults()
	require.Equal(t, "11 12 11 11 ", results[0].GetOutput()+results[1].GetOutput()+w.repo.Show(run.GetBranch(), "greeting"))
	require.Empty(t, w.containers(run))
}

func TestAServiceThatDiesIsReportedWithItsOutput(t *testing.T) {
	w := newWorld(t, files{
		"greenlight.yaml": "checks: ['true']\nservices:\n  db: {image: '" + testbed.BareImage +
			"', port: 1, command: sh -c 'echo set a password; exit 3'}\n",
	}, script{})
	w.cli("init").exits(2).says("services are containers")
	w.inDocker(testbed.BareImage).cli("init").exits(2).says("the service db ended with exit code 3", "set a password")
}

func TestInitWritesAFileThatGivesTheSameRun(t *testing.T) {
	w := newWorld(t, files{"go.mod": "module m\n\ngo 1.22\n", "m.go": "package m\n"}, script{}).inDocker("")
	w.set("OPENAI_BASE_URL=")
	detected := w.json(0, "init", "--no-try").GetSpec()
	require.Equal(t, "golang:1.22 go test ./...", detected.GetEnvironment().GetImage()+" "+detected.GetChecks()[0])

	tried := w.cli("init", "--image", testbed.FullImage, "--json").exits(0).
		says("stays as it is", "✓ go test ./... passed", "It works.").run().GetSpec()
	require.Equal(t, detected.GetEnvironment().GetSetup(), tried.GetEnvironment().GetSetup())
}
