package tests

import (
	"crypto/rand"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

var pythonProject = files{
	"requirements.txt": "first\n", "app.py": "word = 'bye'\n",
	"greenlight.yaml": "setup: pip install -r requirements.txt\nchecks: [\"python -c 'import first, app; assert app.word == first.word'\"]\n",
}

func TestANewDependencyIsAskedForInstalledAndSetUpAgain(t *testing.T) {
	s := doing([]string{"requirements.txt", "app.py"}, command("pip install second && echo second >> requirements.txt"),
		write("app.py", "from second import word\n"))
	w := newWorld(t, pythonProject, asking(s, "hosts", []string{registryHost})).inDocker(testbed.FullImage)
	w.registry()
	run := w.cli("run", "Use second", "--auto-approve", "plan", "--json").exits(3).
		says("Asks for the hosts: "+registryHost, "setting up again").run()
	require.Contains(t, w.told("planner"), "Setup downloaded from: "+registryHost)
	require.Contains(t, w.told("executor"), "Successfully installed second-1")
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, run.GetVerdict().GetOutcome())
}

func TestADependencyThatWasDroppedIsGoneFromTheCleanRoom(t *testing.T) {
	s := doing([]string{"requirements.txt", "app.py"}, write("requirements.txt", "other\n"), write("app.py", "from first import word\n"))
	w := newWorld(t, pythonProject, s).inDocker(testbed.FullImage)
	w.registry()
	run := w.json(3, "run", "Tidy", "--yes", "--max-plans", "1")
	require.Contains(t, run.GetVerdict().GetChecks().GetResults()[0].GetOutput(), "No module named 'first'")
}

func TestSetupOnTheModelsWorkReachesNoNewHost(t *testing.T) {
	s := doing([]string{"install"}, write("install", "curl -fsS http://elsewhere.invalid/"))
	s.Planner = append(s.Planner, asking(doing(nil), "hosts", []string{"elsewhere.invalid"}).Planner...)
	w := newWorld(t, files{"install": "true"}, s).inDocker(testbed.FullImage)
	run := w.json(3, "run", "Install", "--yes", "--setup", "sh install", "--check", "true")
	require.Contains(t, w.told("planner"), "elsewhere.invalid is not allowed; --allow-host elsewhere.invalid allows it")
	require.Equal(t, pb.Gate_GATE_PLAN, run.GetApproval().GetGate(), "--yes does not open the network to a new host")
}

func TestTheChecksTestTheChangeAndNotACopyFromSetup(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup, path, check string
		again              bool
	}{
		"a copy": {"cp greeting /tmp/copy", "greeting", "grep hello /tmp/copy", true},
		"a mapped file": {
			"python -c 'import mmap; f = open(\"greeting\"); print(mmap.mmap(f.fileno(), 0, prot=1)[:])' > /tmp/read",
			"greeting",
			"grep hello /tmp/read",
			true,
		},
		"a build":      {"gzip < greeting > /tmp/built; mkdir /tmp/only-once", "greeting", "gunzip < /tmp/built | grep hello", true},
		"a hard link":  {"ln greeting /tmp/linked", "greeting", "grep hello /tmp/linked", true},
		"a new file":   {"cp -r src /tmp/", "src/deep/new", "grep hello /tmp/src/deep/new", true},
		"nothing read": {"cp other /tmp/copy", "greeting", "grep hello greeting", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{"greeting": "bye\n", "other": "", "src/old": ""}, doing([]string{c.path}, write(c.path, "hello\n"))).
				inDocker(testbed.FullImage)
			out := w.cli("run", "Greet", "--yes", "--setup", c.setup, "--check", c.check).exits(0)
			require.Equal(t, c.again, strings.Contains(out.stderr, "setting up again"))
		})
	}
}

func TestACopyThatSetupMadeGoesWithItsFile(t *testing.T) {
	w := newWorld(t, files{
		"src/old":         "1",
		"src/kept":        "2",
		"greenlight.yaml": "setup: mkdir -p /opt/app && cp src/* /opt/app/\nchecks: [ls /opt/app]\n",
	},
		doing([]string{"src"}, command("mv src/old src/new"))).inDocker(testbed.BareImage)
	require.Equal(t, "kept\nnew\n", w.json(0, "run", "Rename", "--auto-approve", "all").GetVerdict().GetChecks().GetResults()[0].GetOutput())
	w.repo.Git("rm", "src/old")
	w.repo.Commit(nil)
	require.Equal(t, "kept\n", w.trial())
}

func TestANewCommitWithTheSameLockFilesDownloadsNothing(t *testing.T) {
	content := files{"gone.py": "", "read.txt": "1"}
	maps.Copy(content, pythonProject)
	w := newWorld(t, content, script{}).inDocker(testbed.FullImage)
	r := w.registry()
	try := func() string {
		return w.trial("--setup", "pip install -r requirements.txt && cp read.txt /tmp/",
			"--check", "python -c 'import first'; ls *.py; cat app.py /tmp/read.txt; git status --short")
	}
	require.Equal(t, "app.py\ngone.py\nword = 'bye'\n1", try())
	w.repo.Git("rm", "gone.py")
	w.repo.Commit(files{"app.py": "word = 'new'\n"})
	require.Equal(t, "app.py\nword = 'new'\n1", try())
	w.repo.Commit(files{"read.txt": "2"})
	require.Equal(t, "app.py\nword = 'new'\n2", try(), "setup runs again, on what it installed before")
	require.EqualValues(t, 1, r.downloads.Load())
	w.repo.Commit(files{"requirements.txt": "first\nsecond\n"})
	try()
	require.EqualValues(t, 3, r.downloads.Load())
}

func TestASecretServesSetupAndStaysOutOfImagesAndJournals(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker(testbed.FullImage)
	index := strings.Replace(w.registry().URL, "://", "://me:$PASSWORD@", 1) + "/private"
	w.set("GREENLIGHT_SETUP_SECRET=PASSWORD=" + w.file("\uFEFF"+registryPassword+"\r\n"))
	w.cli("run", "Greet", "--setup", "echo it is $PASSWORD; false").exits(2).says("it is [$PASSWORD]")
	w.cli("run", "Greet", "--setup", "echo $PASSWORD > ~/.netrc").exits(2).says("setup wrote a secret to /root/.netrc")

	run := w.json(0, "run", "Greet", "--yes", "--setup", "pip install --index-url "+index+" private",
		"--check", `env; python -c "import private"`)
	require.NotContains(t, testbed.Docker(t, "inspect", run.GetBaseline().GetPreparedImage()), registryPassword)
	w.command("grep", "-r", registryPassword, w.home).start().wait().exits(1)
}

func TestARefusedHostIsNamedWithTheFlagThatAllowsIt(t *testing.T) {
	w := newWorld(t, greeting, script{}).inDocker(testbed.FullImage)
	get := "curl -fsS " + w.registry().URL + "/open/x/"
	require.Contains(t, w.trial("--check", "curl -fsS http://api.invalid/"), "api.invalid is not allowed; --allow-host api.invalid allows it")
	w.cli("init", "--setup", "curl -fsS --noproxy '*' http://direct.invalid/").exits(2).
		says("went round the proxy to reach direct.invalid", "--setup-network")

	w.model.Add(doing([]string{"greeting"}, write("greeting", "hello")))
	w.cli("run", "Greet", "--yes", "--check", get, "--allow-host", registryHost).exits(0)
	w.set("GREENLIGHT_ALLOW_NETWORK=")
	w.cli("init", "--setup", get).exits(2).says(registryHost + ", which is not a public address; the operator's --allow-network allows it")
}

func TestSetupCanBeGivenADockerNetwork(t *testing.T) {
	w := newWorld(t, greeting, script{}).inDocker(testbed.BareImage)
	name := "greenlight-test-" + strings.ToLower(rand.Text())
	w.cli("init", "--setup-network", name).exits(2).says("the engine has no network " + name)
	testbed.Docker(t, "network", "create", "--internal", name)
	t.Cleanup(func() { testbed.Docker(t, "network", "rm", name) })
	require.Equal(t, "eth0\nlo\n/\nlo\n",
		w.trial("--setup-network", name, "--setup", "ls /sys/class/net > /tmp/had", "--check", "cat /tmp/had; echo /; ls /sys/class/net"))
}

func TestTheOperatorsFilesAndTheRepositorysVariablesReachEveryCommand(t *testing.T) {
	w := newWorld(t, files{"greenlight.yaml": "env: {PATH: '/opt/tools:$PATH', PRICE: $5, N: 1}\n"}, script{}).inDocker(testbed.BareImage)
	out := w.trial("--sandbox-file", "/etc/tool/settings="+w.file("mirror\n"), "--env", "N=2", "--setup", "echo $N > /tmp/n",
		"--check", "cat /tmp/n /etc/tool/settings; echo $PRICE ${PATH%%:/usr*}")
	require.Equal(t, "2\nmirror\n$5 /opt/tools\n", out)
}
