package tests

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// replacing is a patch to a file of one line.
func replacing(name, old, replacement string) string {
	return "--- a/" + name + "\n+++ b/" + name + "\n@@ -1 +1 @@\n-" + old + "\n+" + replacement + "\n"
}

func TestAPersonsPatchIsVerifiedDeliveredAndRecheckedAsTheirs(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.useServer("--no-self-approval")
	ann, bob, eve := w.as(w.token("ann", "submitter")), w.as(w.token("bob", "approver")), w.as(w.token("eve", "approver"))
	id := ann.json(3, "run", "Greet").GetId()
	first := bob.json(3, "approve", id)

	bob.cli("revise", id, "--patch", w.file(replacing("greeting", "bye", "hello you"))).exits(2).says("made against the base")
	red := w.file(replacing("greeting", "hello", "helo"))
	bob.cli("revise", id, "--patch", red).exits(3).says("the patched work did not pass", "--revision 1")
	bob.cli("revise", id, "--revision", "2").exits(2).says("revision 2 failed its checks")
	require.Empty(t, bob.json(3, "revise", id, "--revision", "1").GetPatchAuthors())
	require.Contains(t, bob.cli("diff", id, "--revision", "2").exits(0).stdout, "+helo\n")

	gate := bob.json(0, "show", id).GetApproval().GetId()
	patch := replacing("greeting", "hello", "hello you") + replacing("other", "untouched", "mine")
	for range 2 {
		revise := bob.greenlight("revise", id, "--approval", gate, "--patch", "-", "--json")
		revise.Stdin = strings.NewReader(patch)
		require.Len(t, revise.start().wait().exits(3).run().GetRevisions(), 4)
	}
	bob.cli("approve", id).exits(2).says("holds their own patch")
	eve.cli("show", id).says("Patched by hand: bob via token")
	run := eve.json(0, "approve", id)
	require.Equal(t, first.GetUsage().GetModelCalls(), run.GetUsage().GetModelCalls())
	ann.cli("fetch", id).exits(0)
	require.Equal(t, "mine\n", w.repo.Show(run.GetBranch(), "other"))
	require.Contains(t, w.repo.Git("log", "-1", "--format=%(trailers)", run.GetBranch()), "Greenlight-Patched-By: bob via token")

	evidence := w.file(ann.cli("evidence", id, "-o", "-").exits(0).stdout)
	ann.cli("recheck", evidence, "--sandbox", "local").exits(0).says("by bob via token")
}

func TestFeedbackWithinThePlanBuildsOnAPatchAndAForkCarriesIt(t *testing.T) {
	objection := use("submit_review", "approve", false, "findings", []string{"greeting is curt"}, "fits_plan", true)
	s := doing([]string{"greeting", "notes"}, write("greeting", "hello\n"))
	s.Reviewer = replies{objection, modeltest.Review(true)}
	s.Executor = append(s.Executor, write("greeting", "hello you\n"), done)
	w := newWorld(t, greeting, s)
	id := w.cli("run", "Greet", "--auto-approve", "plan", "--json").exits(3).says("the reviewer says: greeting is curt").run().GetId()
	w.cli("revise", id, "--patch", w.file(replacing("greeting", "hello you", "hello all")+replacing("other", "untouched", "mine"))).exits(3)

	w.model.Add(script{Executor: replies{command("cp greeting notes"), finish("done", "Noted.")}, Summary: replies{{Content: "Done."}}})
	run := w.json(3, "revise", id, "--keep-plan", "-m", "Note it down")
	require.Len(t, w.model.Requests("planner"), 1)
	require.Regexp(t, `(?s)Begin with step 1.*greeting is curt.*Note it down.*changed since you finished`, w.told("executor"))
	require.Contains(t, w.told("reviewer"), "Feedback from the user: Note it down\nFinished: Noted.")
	require.Equal(t, "Did it.", run.GetPlans()[0].GetSteps()[0].GetResult())
	require.Equal(t, 2, strings.Count(w.cli("diff", id).stdout, "+hello all\n"), "the patch outlasts the replay of the conversation")

	w.model.Add(doing([]string{"more"}, write("more", "1\n")))
	w.cli("revise", id, "-m", "More").exits(3).says("may change again: other")
	w.model.Add(script{Executor: replies{done}, Summary: replies{{Content: "Done."}}})
	fork := w.json(3, "fork", id, "--step", "0")
	require.Len(t, fork.GetDiff().GetFiles(), 3)
	require.Len(t, fork.GetPatchAuthors(), 1)

	w.cli("revise", id, "--revision", "2").exits(3)
	run = w.json(0, "approve", id)
	require.Equal(t, []string{"greeting"}, w.changed(run))
	require.Equal(t, "hello you\n", w.repo.Show(run.GetBranch(), "greeting"))
	w.cli("recheck", w.file(w.cli("evidence", id, "-o", "-").exits(0).stdout), "--sandbox", "local").exits(0)
}

func TestThePlanAndTheWorkAreEditedAtThePrompt(t *testing.T) {
	w := newWorld(t, greeting, greet())
	editor := w.file("")
	w.set("EDITOR=sh " + editor)
	p, press := w.atTerminal("run", "Greet")
	for _, turn := range []struct{ awaited, editor, keys string }{
		{"Carry out this plan", "true", "e\n"},
		{"(?s)nothing was changed.*Carry out this plan", `echo "summary: Mine.
steps: [{title: Greet, paths: [greeting]}]" > "$1"`, "e\n"},
		{"Deliver this diff", "true", "e\n"},
		{"(?s)nothing was changed.*Deliver this diff", `echo lost > "$1"; false`, "e\n"},
		{"(?s)Your edit is kept.*Deliver this diff", `echo hello you | tee "$1" "$1~" > "$2"`, "e greeting New\n"},
		{"(?s)patched the work.*Deliver this diff", "", "b\n"},
		{"(?s)went back to revision 1.*Deliver this diff", "", "b 2\n"},
		{"(?s)went back to revision 2.*Deliver this diff", "", "a\n"},
	} {
		p.await(turn.awaited)
		require.NoError(t, os.WriteFile(editor, []byte(turn.editor), 0o600))
		press(turn.keys)
	}
	branch := strings.TrimSpace(p.wait().exits(0).stdout)
	require.Equal(t, "New\ngreeting", w.repo.Git("diff", "--name-only", "HEAD", branch))
	require.Equal(t, "hello you\n", w.repo.Show(branch, "greeting"))
	require.Contains(t, w.told("executor"), "Mine.")
}

func TestNoRoundRunsSetupAgainUnlessWhatItReadsHasChanged(t *testing.T) {
	// Setup copies the files that the manifest names, so the change has it read one that it did not read on the base.
	const setup = "while read -r name; do cp $name /tmp/; done < requirements.txt"
	project := files{"requirements.txt": "first\n", "first": "1\n", "second": "2\n", "app": "old\n", "kept": "base\n"}
	all := []string{"requirements.txt", "second", "app", "kept", "extra"}
	s := doing(all, write("requirements.txt", "second\n"), write("kept", "changed\n"), write("extra", "new\n"))
	w := newWorld(t, project, s).inDocker(testbed.BareImage)
	var id string
	round := func(setups int, seen string, args ...string) {
		t.Helper()
		out := w.cli(append(args, "--json")...).exits(3)
		id = out.run().GetId()
		require.Equal(t, pb.Gate_GATE_DIFF, out.run().GetApproval().GetGate(), out.stderr)
		require.Equal(t, setups, strings.Count(out.stderr, "setting up"), out.stderr)
		require.Equal(t, seen, strings.Join(strings.Fields(out.run().GetVerdict().GetChecks().GetResults()[0].GetOutput()), " "))
	}
	check := "cat /tmp/second app kept extra 2>/dev/null || true"
	round(2, "2 old changed new", "run", "Use second", "--auto-approve", "plan", "--setup", setup, "--check", check)

	w.model.Add(doing(all, command("echo comment > app; echo base > kept; rm extra")))
	round(0, "2 comment base", "revise", id, "-m", "Comment it")
	round(0, "2 patched base", "revise", id, "--patch", w.file(replacing("app", "comment", "patched")))
	round(1, "two patched base", "revise", id, "--patch", w.file(replacing("second", "2", "two")))
	w.model.Add(script{Executor: replies{command("cp /tmp/second app"), done}, Summary: replies{{Content: "Done."}}})
	round(0, "two two base", "revise", id, "--keep-plan", "-m", "Copy it")
	round(0, "2 two base", "revise", id, "--patch", w.file(replacing("second", "two", "2")))
}

func TestALocalSandboxForAChangedManifestIsSetUpOnce(t *testing.T) {
	all := []string{"requirements.txt", "app"}
	w := newWorld(t, files{"requirements.txt": "first\n", "app": "old\n"}, doing(all, write("requirements.txt", "second\n")))
	setups := w.file("")
	id := w.json(3, "run", "Use second", "--auto-approve", "plan", "--setup", "cat requirements.txt >> "+setups, "--check", "true").GetId()
	w.cli("revise", id, "--patch", w.file(replacing("app", "old", "patched"))).exits(3)
	ran, err := os.ReadFile(setups)
	require.NoError(t, err)
	require.Equal(t, []string{"first", "first", "second", "second"}, strings.Fields(string(ran)), "the baseline, the work, and two checks")
}
