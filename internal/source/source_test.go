package source_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func archive(t *testing.T, repo testbed.Repo, options source.Options) *tree.View {
	t.Helper()
	taken, err := repo.Archive(options)
	require.NoError(t, err)
	return tree.NewView(taken, nil)
}

// fingerprint is every file below a folder, .git included, with its content.
func fingerprint(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	}))
	return files
}

// unpack writes an archive out as a sandbox gets it.
func unpack(t *testing.T, view *tree.View) testbed.Repo {
	repo := testbed.NewRepo(t, nil).At(t.TempDir())
	for _, entry := range view.Base.Entries() {
		if view.Has(entry.Name) {
			repo.Write(testbed.Files{entry.Name: view.Text(entry.Name)})
		}
	}
	return repo
}

func TestUncommittedWorkIsTakenAndTheCheckoutUntouched(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"staged": "0", "unstaged": "0", "deleted": "0", ".gitignore": "*.log\n", "tracked.log": "0"})
	repo.Write(testbed.Files{"staged": "1"})
	repo.Git("add", "staged")
	repo.Write(testbed.Files{"unstaged": "2", "café x.txt": "3", "-dash": "4", "ignored.log": "5", "__pycache__/a.pyc": "6"})
	require.NoError(t, os.Remove(filepath.Join(repo.Dir, "deleted")))
	before := fingerprint(t, repo.Dir)

	view := archive(t, repo, source.Options{})
	require.Equal(t, before, fingerprint(t, repo.Dir))
	require.Equal(t, []string{"-dash", ".gitignore", "café x.txt", "staged", "tracked.log", "unstaged"}, view.Paths())
	require.Equal(t, "12", view.Text("staged")+view.Text("unstaged"))
	require.Equal(t, 5, view.Base.Manifest.Uncommitted)
	require.Equal(t, repo.Git("rev-parse", "HEAD"), view.Base.Manifest.Head)
	require.Equal(t, view.Base.Manifest.Base, archive(t, repo, source.Options{}).Base.Manifest.Base, "the same files give the same base")
	require.Empty(t, unpack(t, view).Git("status", "--short"))
}

func TestAChangeThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "old"})
	name, past := filepath.Join(repo.Dir, "a"), time.Unix(1e9, 0)
	require.NoError(t, os.Chtimes(name, past, past))
	repo.Git("update-index", "--refresh")
	repo.Write(testbed.Files{"a": "new"})
	require.NoError(t, os.Chtimes(name, past, past))
	require.Equal(t, "new", unpack(t, archive(t, repo, source.Options{})).Show("HEAD", "a"))
}

func TestWhatGitIsToldToOverlookIsTakenAsCommitted(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"assumed": "old", "sparse/file": "old"})
	repo.Git("sparse-checkout", "set", "--no-cone", "/*", "!/sparse/")
	repo.Git("update-index", "--assume-unchanged", "assumed")
	repo.Write(testbed.Files{"assumed": "a password"})
	view := archive(t, repo, source.Options{})
	require.Equal(t, "old old", view.Text("assumed")+" "+view.Text("sparse/file"))
	require.Zero(t, view.Base.Manifest.Uncommitted)
	require.Equal(t, "old", archive(t, repo, source.Options{Ref: "HEAD"}).Text("sparse/file"))
	require.Empty(t, unpack(t, view).Git("status", "--short"))
}

func TestARefLeavesUncommittedWorkOut(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "1"})
	repo.Git("tag", "v1")
	repo.Commit(testbed.Files{"a": "2"})
	repo.Write(testbed.Files{"a": "3"})
	require.Equal(t, "1", archive(t, repo, source.Options{Ref: "v1"}).Text("a"))
	_, err := repo.Archive(source.Options{Ref: "nowhere"})
	require.ErrorContains(t, err, `no branch, tag or commit "nowhere"`)
}

func TestARefHasTheRepositorysOwnSettings(t *testing.T) {
	repo := testbed.NewRepo(t, nil)
	repo.Write(testbed.Files{".git/key": "n-za-m"})
	for _, way := range []string{"clean", "smudge"} { // as git-crypt does, it keeps its key in .git
		repo.Git("config", "filter.crypt."+way, `tr a-z "$(cat "$(git rev-parse --git-dir)/key")"`)
	}
	repo.Git("config", "core.autocrlf", "true")
	repo.Commit(testbed.Files{".gitattributes": "secret filter=crypt\n", "secret": "plain", "text": "a\r\n"})
	before := fingerprint(t, repo.Dir)
	view := archive(t, repo, source.Options{Ref: "HEAD"})
	require.Equal(t, before, fingerprint(t, repo.Dir))
	require.Equal(t, "plain a\r\n true", view.Text("secret")+" "+view.Text("text")+" "+view.Base.Manifest.AutoCRLF)
	require.ErrorContains(t, view.CheckChange("secret", tree.Scope{"**"}), "git filter")
}

func TestAnUnfinishedMergeIsRefused(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "1"})
	repo.Git("switch", "--create", "other")
	repo.Commit(testbed.Files{"b": "1"})
	repo.Git("switch", "main")
	repo.Git("merge", "--no-ff", "--no-commit", "other")
	_, err := repo.Archive(source.Options{})
	require.ErrorContains(t, err, "a merge is unfinished;")

	repo.Commit(testbed.Files{"b": "2"})
	_, err = git.Repo{Dir: repo.Dir}.Run(t.Context(), "revert", "--no-commit", "other")
	require.Error(t, err)
	_, err = repo.Archive(source.Options{})
	require.ErrorContains(t, err, "with a conflict in b")
	require.Equal(t, "2", archive(t, repo, source.Options{Ref: "HEAD"}).Text("b"))
}

func TestWhatIsAURL(t *testing.T) {
	for address, want := range map[string]bool{
		"https://a.test/b": true, "git@a.test:b/c.git": true, "github-work:org/repo.git": true,
		"./a:b": false, "a/b": false, "ext::sh": false, "me:secret@a.test:b": false, "-o:b": false,
	} {
		require.Equal(t, want, source.CheckURL(address) == nil, address)
	}
}

func TestHistoryReachesTheLastTag(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "1"})
	repo.Git("commit", "--allow-empty", "-m", "Release")
	repo.Git("tag", "-a", "-m", "One", "v1.0")
	for range 35 {
		repo.Git("commit", "--allow-empty", "-m", "More")
	}
	inside := unpack(t, archive(t, repo, source.Options{}))
	require.Equal(t, repo.Git("describe"), inside.Git("describe"))
	require.Equal(t, "36", inside.Git("rev-list", "--count", "HEAD"))
}

func TestUnusualCheckouts(t *testing.T) {
	origin := testbed.NewRepo(t, testbed.Files{"a": "0"})
	origin.Commit(testbed.Files{"a": "1"})
	for name, checkOut := range map[string]func(dir string){
		"shallow":  func(dir string) { origin.Git("clone", "--depth=1", "file://"+origin.Dir, dir) },
		"worktree": func(dir string) { origin.Git("worktree", "add", "--detach", dir) },
		"partial": func(dir string) {
			origin.Git("config", "uploadpack.allowFilter", "true")
			origin.Git("clone", "--filter=blob:none", "file://"+origin.Dir, dir)
		},
		"no commit": func(dir string) {
			origin.Git("init", dir)
			origin.At(dir).Write(testbed.Files{"a": "1"})
		},
		"sha256": func(dir string) {
			origin.Git("init", "--object-format=sha256", dir)
			origin.At(dir).Commit(testbed.Files{"a": "1"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "with space")
			checkOut(dir)
			inside := unpack(t, archive(t, origin.At(dir), source.Options{}))
			if name != "no commit" {
				require.Equal(t, "1", archive(t, origin.At(dir), source.Options{Ref: "HEAD"}).Text("a"))
			}
			if name == "partial" {
				require.Equal(t, "0", unpack(t, archive(t, origin.At(dir), source.Options{Ref: "HEAD~"})).Show("HEAD", "a"))
			}
			require.Equal(t, "1", inside.Show("HEAD", "a"))
			require.NotEmpty(t, inside.Git("log", "--oneline"))
			require.Empty(t, inside.Git("status", "--short"))
		})
	}
}

func TestASubmodulesFilesAreThereButCannotChange(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "1"})
	repo.Git("submodule", "add", testbed.NewRepo(t, testbed.Files{"lib.py": "x = 1"}).Dir, "vendor/lib")
	repo.Commit(nil)
	for _, ref := range []string{"", "HEAD"} {
		view := archive(t, repo, source.Options{Ref: ref})
		require.Equal(t, "x = 1", view.Text("vendor/lib/lib.py"))
		require.ErrorContains(t, view.CheckChange("vendor/lib/lib.py", tree.Scope{"**"}), "in the submodule vendor/lib")
	}
}

func TestASubmoduleIsTakenAsCommittedAndTheUserTold(t *testing.T) {
	repo, lib := testbed.NewRepo(t, testbed.Files{"a": "1"}), testbed.NewRepo(t, nil)
	lib.Git("submodule", "add", testbed.NewRepo(t, testbed.Files{"b": "deep"}).Dir, "inner")
	lib.Commit(testbed.Files{"a": "committed "})
	repo.Git("submodule", "add", lib.Dir, "old")
	repo.Git("submodule", "update", "--init", "--recursive")
	repo.Commit(nil)
	take := func(ref, dir string) (said string) {
		view := archive(t, repo, source.Options{Ref: ref, Warn: func(text string) { said += text }})
		return view.Text(dir+"/a") + view.Text(dir+"/inner/b") + said
	}
	repo.Write(testbed.Files{"old/a": "edited"})
	require.Contains(t, take("", "old"), "committed deepThe submodule old goes in as committed")
	repo.Git("mv", "old", "new")
	repo.Commit(nil)
	require.Equal(t, "committed deep", take("HEAD~", "old"))
	repo.Git("submodule", "deinit", "--force", "new")
	require.Regexp(t, "^The submodule new goes in empty.*git submodule update --init", take("", "new"))
}

func TestAHugeUntrackedFileIsRefusedByName(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "1"})
	repo.Write(testbed.Files{"dump.sql": ""})
	require.NoError(t, os.Truncate(filepath.Join(repo.Dir, "dump.sql"), 5<<30))
	_, err := repo.Archive(source.Options{})
	require.ErrorContains(t, err, "the untracked file dump.sql is 5120 MiB, and the limit is 100 MiB")
}

func TestAReviewHoldsTheRangesDiff(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "old\n"})
	repo.Commit(testbed.Files{"a": "new\n"})
	require.Contains(t, archive(t, repo, source.Options{Ref: "HEAD", ReviewBase: "HEAD~"}).Text(tree.ReviewPath), "-old\n+new\n")
	_, err := repo.Archive(source.Options{Ref: "HEAD~", ReviewBase: "HEAD"})
	require.ErrorContains(t, err, "the older end first")
}
