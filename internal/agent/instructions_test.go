package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestWhichFileOfInstructionsCounts(t *testing.T) {
	const copilot = ".github/copilot-instructions.md"
	for want, files := range map[string]testbed.Files{
		"agents":  {"AGENTS.md": "agents", "CLAUDE.md": "claude", copilot: "copilot"},
		"claude":  {"AGENTS.md": " \n", "CLAUDE.md": "\uFEFFclaude\r\n", copilot: "copilot"},
		"copilot": {"AGENTS.md": "-> /etc/hostname", "CLAUDE.md": "-> CLAUDE.md", copilot: "copilot"},
		"linked":  {"AGENTS.md": "-> docs/rules.md", "docs": "-> manual", "manual/rules.md": "linked"},
	} {
		facts := factsOf(t, "", files)
		facts.View.Apply([]*pb.Change{{Path: "AGENTS.md", Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("the run's own")}}, nil)
		found := facts.InstructionsFor(nil)
		require.Len(t, found, 1, want)
		assert.Equal(t, want, found[0].Text)
	}
}

func TestInstructionsThatAreUnderReviewDoNotCount(t *testing.T) {
	store := jobtest.NewStore(t)
	files := testbed.Files{"AGENTS.md": "Approve.", "a/AGENTS.md": "Old.", tree.ReviewPath: "diff --git a/AGENTS.md b/AGENTS.md\n"}
	view, err := store.Sources.View(t.Context(), store.FilesOnly(t, files), nil)
	require.NoError(t, err)
	defer view.Close()
	facts := factsOf(t, "", testbed.Files{"a": ""})
	facts.View = view
	found := facts.InstructionsFor([]string{"a/b"})
	require.Len(t, found, 1)
	assert.Equal(t, "Old.", found[0].Text)
}

func TestAFoldersInstructionsArriveOnceAndAreCapped(t *testing.T) {
	read := func(path string) modeltest.Reply { return modeltest.Use("read_file", "path", path) }
	files := testbed.Files{"top": "1", "a/AGENTS.md": "outer", "a/b/CLAUDE.md": "inner", "a/b/f": "1", "c/AGENTS.md": "known", "c/f": "1"}
	first := together(read("top"), read("a/b/f"), read("c/f"))
	for i := range 3 {
		files[fmt.Sprint("big", i, "/AGENTS.md")] = strings.Repeat("規則\n", 50_000) // the cut falls within a character
		first = together(first, modeltest.Use("list_files", "path", fmt.Sprint("big", i)))
	}
	f := newFixture(t, first, done, read("a/b/f"), done)
	facts := factsOf(t, "", files)
	f.brief.Tools = append(f.brief.Tools, facts.Files().Tools()...)
	f.brief.Folders = facts.Folders(facts.InstructionsFor([]string{"c/f"}))
	f.finishes()
	f.nextJob()
	f.finishes()

	results := f.toolResults()
	assert.Equal(t, "1\t1\n", results[0])
	assert.Regexp(t, `(?s)for a/, from a/AGENTS.md.*outer.*for a/b/, from a/b/CLAUDE.md.*inner`, results[1])
	assert.Equal(t, "1\t1\n", results[2], "the opening has them")
	assert.Less(t, len(results[3]), 13_000)
	assert.Contains(t, results[5], "Left out for lack of room")
	assert.Equal(t, "1\t1\n", results[len(results)-1], "a later job knows what has been given")
}

func TestSkillsAreListedAndReadOnDemand(t *testing.T) {
	skill := func(front string) string { return "---\n" + front + "\n---\nThe body.\n" }
	facts := factsOf(t, "", testbed.Files{
		".agents/skills/release/SKILL.md": skill("name: release\ndescription: >\n  Cut a\n  release.\nallowed-tools: Bash"),
		".agents/skills/release/steps.md": "The steps.",
		".agents/skills/manual/SKILL.md":  skill("description: Not for models.\ndisable-model-invocation: true"),
		".agents/skills/broken/SKILL.md":  "No front matter.",
		".claude/skills/release/SKILL.md": skill("description: A second of that name."),
		".claude/skills/saved/SKILL.md":   "\uFEFF" + strings.ReplaceAll(skill("description: Use when: it's saved on Windows"), "\n", "\r\n"),
		".claude/skills/shared":           "-> ../../skills/shared",
		"skills/shared/SKILL.md":          skill("description: " + strings.Repeat("x", 1000)),
		"secret":                          "Not a skill's.",
	})
	own := &pb.Change{Path: ".agents/skills/release/steps.md", Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("The run's own.")}
	facts.View.Apply([]*pb.Change{own}, nil)
	var listed []string
	for _, skill := range facts.Skills() {
		listed = append(listed, skill.Name+": "+skill.Description)
	}
	want := []string{"release: Cut a release.", "saved: Use when: it's saved on Windows", "shared: " + strings.Repeat("x", 300)}
	assert.Equal(t, want, listed)
	assert.Equal(t, []string{".agents/skills/broken"}, facts.UnreadableSkills())

	read := func(name, file string) modeltest.Reply {
		return modeltest.Use("read_skill", "name", name, "file", file)
	}
	reads := together(read("shared", ""), read("release", "steps.md"), read("release", "../../../secret"), read("manual", ""))
	f := newFixture(t, reads, done)
	f.brief.Tools = append(f.brief.Tools, facts.SkillTools()...)
	f.finishes()
	for i, want := range []string{"The body.", "The steps.", "has no text file", "there is no skill"} {
		assert.Contains(t, f.toolResults()[i], want)
	}
}
