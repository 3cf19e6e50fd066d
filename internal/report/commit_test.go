package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestAModelsTextOrdersNoForgeAbout(t *testing.T) {
	for text, want := range map[string]string{
		"Fixes #1":                         "Fixes (#1)",
		"closed: a/b#2, #3":                "closed: (a/b#2), #3",
		"Resolving issue #4":               "Resolving (issue #4)",
		"fix\n#5":                          "fix\n(#5)",
		"Closes https://x.test/a/issues/6": "Closes (https://x.test/a/issues/6)",
		"implements SHOP-7":                "implements (SHOP-7)",
		"fixes GH-8":                       "fixes (GH-8)",
		"ask @a or (@b/c), not a@b.test":   "ask @ a or (@ b/c), not a@b.test", "[Skip CI]": "(Skip CI)", "ok\n/merge": "ok\n> /merge",
		"Co-authored-by: A <a@b.test>": "> Co-authored-by: A <a@b.test>", "a\n---\nb": "a\n> ---\nb",
		"implements SHA-256, fixes CVE-2024-1 and fix UTF-8": "implements SHA-256, fixes CVE-2024-1 and fix UTF-8",
		"Fixes the total, as in cart.go: it is now closed.":  "Fixes the total, as in cart.go: it is now closed.",
	} {
		assert.Equal(t, want, defuse(text))
	}
}

func TestACommitMessageIsWellFormed(t *testing.T) {
	run := &pb.Run{Id: "id", Spec: &pb.RunSpec{Task: "# " + strings.Repeat("word ", 30) + "\nmore"}, Summary: strings.Repeat("text ", 20)}
	line := strings.Repeat("text ", 13) + "text"
	require.Equal(t, line+"...\n\n"+line+"\n"+strings.Repeat("text ", 5)+"text\n\nTask:"+strings.Repeat(" word", 30)+"\n\n"+
		"Greenlight-Run: id\nGreenlight-Approved-By: me\n", CommitMessage(run, &pb.Decision{Actor: "me"}))
	run.Summary = strings.Repeat("text ", 12) + "src/my-component-name/index.ts"
	require.Contains(t, CommitMessage(run, nil), "text\nsrc/my-component-name/index.ts\n")
	require.Equal(t, "#12 is broken", Title(&pb.Run{Spec: &pb.RunSpec{Task: "#12 is broken."}}))
}
