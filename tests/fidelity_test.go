package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// deliver runs a model that may change anything, and checks that the patch gives the same tree as the branch.
func (w *world) deliver(check string, work ...modeltest.Reply) *pb.Run {
	w.Helper()
	w.model.Add(doing([]string{"**"}, work...))
	run := w.json(0, "run", "Change things", "--auto-approve", "all", "--check", check)
	clone := w.repo.At(w.TempDir())
	clone.Git("clone", "--shared", "--no-checkout", w.repo.Dir, ".")
	clone.Git("read-tree", run.GetSource().GetBase())
	clone.Git("apply", "--cached", w.file(w.cli("diff", run.GetId()).stdout))
	require.Equal(w, w.repo.Git("rev-parse", run.GetBranch()+"^{tree}"), clone.Git("write-tree"))
	return run
}

func edit(path, old, replacement string) modeltest.Reply {
	return use("edit_file", "path", path, "old", old, "new", replacement)
}

func TestBytesOutsideAnEditNeverChange(t *testing.T) {
	w := newWorld(t, files{
		"crlf":       "a\r\nb\r\nc\r\n",
		"latin":      "n=1\n# \xfcber\n",
		"bom":        "\uFEFFa\n",
		"unended":    "a\nb",
		"café x.txt": "a\n",
		"-n":         "a\n",
		"run":        "#!/bin/sh\na\n",
		".gitignore": "*.log\n", "tracked.log": "a\n", "app/[id].tsx": "a\n",
	}, script{})
	run := w.deliver("test -x run", edit("crlf", "a\nb", "a\nx\nb"), edit("latin", "1", "2"), write("bom", "b\n"), edit("unended", "a", "x"),
		edit("café x.txt", "a", "b"), edit("-n", "a", "b"), write("run", "#!/bin/sh\nb\n"), edit("tracked.log", "a", "b"),
		edit("app/[id].tsx", "a", "b"))
	for path, want := range (files{
		"crlf":         "a\r\nx\r\nb\r\nc\r\n",
		"latin":        "n=2\n# \xfcber\n",
		"bom":          "\uFEFFb\n",
		"unended":      "x\nb",
		"café x.txt":   "b\n",
		"-n":           "b\n",
		"tracked.log":  "b\n",
		"app/[id].tsx": "b\n",
	}) {
		assert.Equal(t, want, w.repo.Show(run.GetBranch(), path), path)
	}
}

func TestModesLinksRenamesAndBinariesAreDeliveredAndLitterIsNot(t *testing.T) {
	w := newWorld(t, files{
		"old":     "moved\n",
		"plain":   "x",
		"link":    "-> old",
		"dir/a":   "a",
		"file":    "f",
		"same":    "a\n",
		"m.py":    "",
		"main.go": "package main\nfunc main() {}\n",
	}, script{})
	run := w.inDocker(testbed.FullImage).deliver("test -x plain -a -L link -a -f dir -a -d file && grep b same",
		command("git mv old new; chmod +x plain; ln -sfn new link; rm -r dir file; echo d > dir; mkdir file empty; echo "+
			"g > file/g; printf '\\x89PNG\\0\\1' > logo.png"),
		command("cp -p same /tmp/same; echo b > same; touch -r /tmp/same same"),
		command("python -c 'import m'; go build -o program main.go; mkdir -p node_modules/x; touch node_modules/x/i.js; mkfifo pipe"))
	require.Equal(t, "A\tdir\nD\tdir/a\nD\tfile\nA\tfile/g\nM\tlink\nA\tlogo.png\nR100\told\tnew\nM\tplain\nM\tsame",
		w.repo.Git("diff", "--name-status", "main", run.GetBranch()))
	require.Equal(t, "\x89PNG\x00\x01", w.repo.Show(run.GetBranch(), "logo.png"))
	require.Regexp(t, `^120000.*\n100755`, w.repo.Git("ls-tree", run.GetBranch(), "link", "plain"))
	require.ElementsMatch(t, []string{"__pycache__/", "node_modules/", "program"}, run.GetDiff().GetScratch())
}

func TestBuildFoldersAndPrivateExcludesAreNotDelivered(t *testing.T) {
	w := newWorld(t, files{"sub/Cargo.toml": "", "java/pom.xml": ""}, script{})
	w.repo.Write(files{".git/info/exclude": "*.log\n", "java/target/old.txt": ""})
	run := w.deliver("true", command("mkdir -p sub/target/debug src/target; touch sub/target/debug/x.d src/target/x.rs run.log"))
	require.Equal(t, "src/target/x.rs", w.repo.Git("diff", "--name-only", "main", run.GetBranch()))
}

func TestGitAttributesAndAutoCRLFAreHonoured(t *testing.T) {
	w := newWorld(t, files{".gitattributes": "*.bat text eol=crlf\n*.txt export-ignore -diff\n", "a.bat": "a\r\n", "b.txt": "a\n"}, script{})
	w.repo.Git("config", "core.autocrlf", "true")
	require.NoError(t, os.Remove(filepath.Join(w.repo.Dir, "b.txt")))
	w.repo.Git("checkout", "b.txt")
	run := w.deliver(`grep -c "$(printf '\r')" a.bat b.txt | grep -v :0`, edit("a.bat", "a", "a\nb"), edit("b.txt", "a", "a\nb"))
	require.Equal(t, "a\nb\na\nb\n", w.repo.Show(run.GetBranch(), "a.bat")+w.repo.Show(run.GetBranch(), "b.txt"))
	w.cli("diff", run.GetId()).says("+++ b/b.txt\n@@ -1 +1,2 @@\n a\n+b\n")
}

func TestUncommittedWorkIsIncludedNamedAndLeftAlone(t *testing.T) {
	w := newWorld(t, files{"staged": "0", "unstaged": "0", "greeting": "bye"}, script{})
	w.repo.Git("tag", "v1")
	w.repo.Write(files{
		"staged":                           "1",
		"unstaged":                         "2",
		"untracked":                        "3",
		".git/hooks/pre-commit":            "#!/bin/sh\nexit 1\n",
		".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n",
	})
	w.repo.Git("add", "staged")
	before := w.repo.Git("status", "--porcelain=v2", "--branch")

	run := w.deliver("git describe --tags && cat staged unstaged untracked | grep 123",
		write("greeting", "lost"), write("staged", "lost"), command("git reset --hard && git status --short && git diff"),
		write("greeting", "hello"), command("git commit -qam Mine && git log -1 --format=%s"))
	require.Equal(t, []string{"greeting"}, w.changed(run))
	require.Equal(t, "Change things\nKeep uncommitted work\nAdd files", w.repo.Git("log", "--format=%s", run.GetBranch()))
	require.Equal(t, before, w.repo.Git("status", "--porcelain=v2", "--branch"))
	w.cli("show", run.GetId()).says("The branch also gets your uncommitted work, as a commit of its own: staged, unstaged, untracked")
}

func TestUnusualCheckoutsGetTheirBranch(t *testing.T) {
	t.Parallel()
	for name, checkOut := range map[string]func(origin testbed.Repo, dir string){
		"shallow":  func(origin testbed.Repo, dir string) { origin.Git("clone", "--depth=1", "file://"+origin.Dir, dir) },
		"worktree": func(origin testbed.Repo, dir string) { origin.Git("worktree", "add", "--detach", dir) },
		"no commit": func(origin testbed.Repo, dir string) {
			origin.Git("init", dir)
			origin.At(dir).Write(greeting)
		},
		"sha256": func(origin testbed.Repo, dir string) {
			origin.Git("init", "--object-format=sha256", dir)
			origin.At(dir).Commit(greeting)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, dir := newWorld(t, greeting, greet()), t.TempDir()
			w.repo.Commit(files{"more": ""})
			checkOut(w.repo, dir)
			w.repo = w.repo.At(dir)
			require.Equal(t, "hello\n", w.repo.Show(w.json(0, "run", "Greet", "--yes").GetBranch(), "greeting"))
		})
	}
}

func TestSubmoduleAndLFSContentIsThereAndCannotBeEdited(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	w := newWorld(t, greeting, script{})
	w.repo.Git("submodule", "add", testbed.NewRepo(t, files{"word": "from the submodule\n"}).Dir, "lib")
	w.command("git", "lfs", "install", "--skip-repo").start().wait().exits(0)
	w.repo.Git("lfs", "install", "--local", "--skip-repo")
	w.repo.Commit(files{".gitattributes": "*.dat filter=lfs -text\n", "big.dat": "from LFS\n"})
	require.Contains(t, w.repo.Show("HEAD", "big.dat"), "oid sha256")

	for _, ref := range []string{"", "HEAD"} {
		w.model.Add(doing([]string{"**"}, write("lib/word", "x"), write("big.dat", "x"), command("git status --short"),
			write("greeting", "hello")))
		run := w.json(0, "run", "Greet", "--yes", "--ref", ref, "--check", "cat lib/word big.dat")
		require.Equal(t, "from the submodule\nfrom LFS\n", run.GetVerdict().GetChecks().GetResults()[0].GetOutput())
		require.Regexp(t, `(?s)in the submodule lib.*big.dat is stored through a git filter[^\n]*\s*\[Exit code 0\]`, w.told("executor"))
		require.Equal(t, []string{"greeting"}, w.changed(run))
	}

	w.repo.Write(files{"big.dat": w.repo.Show("HEAD", "big.dat")})
	w.repo.Git("lfs", "uninstall", "--local", "--skip-repo")
	w.set("HOME="+t.TempDir(), "GIT_CONFIG_NOSYSTEM=1")
	w.cli("run", "Greet").exits(2).says("big.dat is only an LFS pointer")
}

func TestTooManyUntrackedFilesAreRefusedWithTheirFolder(t *testing.T) {
	w := newWorld(t, greeting, script{})
	w.command("sh", "-c", "mkdir cache && cd cache && seq 20001 | xargs touch").start().wait().exits(0)
	w.cli("run", "Greet").exits(2).says("20001 files are untracked, most of them in cache/, and the limit is 20000")
}

func TestATaskFileAsPeopleSaveIt(t *testing.T) {
	w := newWorld(t, greeting, script{Planner: slices.Repeat(greet().Planner, 3)})
	for _, saved := range []string{"\uFEFFé\r\nb \r\n\r\n", "é\rb\r", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"} {
		p := w.command(program, "run", "-", "--json")
		p.Stdin = strings.NewReader(saved)
		require.Equal(t, "é\nb", p.start().wait().exits(3).run().GetSpec().GetTask())
	}
}
