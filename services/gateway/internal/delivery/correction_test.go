package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

// corrector gives a function that lays a saved patch on work that has changed src/a from "old" to "typo".
func corrector(t *testing.T) func(saved string, replace bool) (*tree.View, error) {
	repo := repositoryOf(t, testbed.Files{"src/a": "é\nold\n", "a": "é\ntypo\n", "dos": "one\r\ntwo\r\n"})
	typo := &pb.Change{Path: "src/a", Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("é\ntypo\n")}
	work, err := repo.writeTree(t.Context(), []*pb.Change{typo})
	require.NoError(t, err)
	return func(saved string, replace bool) (*tree.View, error) {
		patch, err := readSavedPatch([]byte(saved))
		if err != nil {
			return nil, err
		}
		changes, err := repo.correct(t.Context(), work, patch, replace)
		return tree.NewView(repo.base, changes), err
	}
}

const (
	mendingHunk = "@@ -1,2 +1,2 @@\n é\n-typo\n+right\n"
	gitHeader   = "diff --git a/src/a b/src/a\n--- a/src/a\n+++ b/src/a\n"
	mending     = gitHeader + mendingHunk
	mendingDOS  = "diff --git a/dos b/dos\n--- a/dos\n+++ b/dos\n@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n"
	creating    = "diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n"
	mailHeader  = "From 1234 Mon Sep 17 00:00:00 2001\nFrom: Ann <ann@example.com>\nSubject: [PATCH] Mend\n\n---\n src/a | 2 +-\n\n"
)

func TestAPatchGivesTheSameFilesHoweverItWasSaved(t *testing.T) {
	correct := corrector(t)
	whole := mending + mendingDOS + creating
	// PowerShell splits what a program prints into lines, and ends each with CRLF.
	asLines := strings.ReplaceAll(strings.ReplaceAll(whole, "\r\n", "\n"), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asLines)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"as git prints it":  whole,
		"with a BOM":        "\uFEFF" + whole,
		"with CRLF":         strings.ReplaceAll(whole, "\n", "\r\n"),
		"with LF alone":     strings.ReplaceAll(whole, "\r\n", "\n"),
		"by PowerShell":     utf16,
		"no final newline":  strings.TrimSuffix(whole, "\n"),
		"as mail":           mailHeader + whole + "-- \n2.47.0\n\n",
		"as mails in a row": mailHeader + mending + "-- \n2.47.0\n\n" + mailHeader + mendingDOS + creating + "-- \n2.47.0\n",
		"with no prefix":    strings.NewReplacer(" a/", " ", " b/", " ").Replace(whole),
	} {
		view, err := correct(saved, false)
		require.NoError(t, err, name)
		require.Len(t, view.Changes(), 3, name)
		texts := []string{view.Text("src/a"), view.Text("dos"), view.Text("new")}
		require.Equal(t, []string{"é\nright\n", "one\r\n2\r\n", "new\n"}, texts, name)
	}
}

func TestAPlainDiffFindsItsFile(t *testing.T) {
	correct := corrector(t)
	for _, header := range []string{
		"--- src/a.orig\t2026-01-01 10:00:00 +0000\n+++ src/a\t2026-01-01 10:01:00 +0000\n",
		"diff -ru old/src/a new/src/a\n--- old/src/a\n+++ new/src/a\n",
		"--- /tmp/copy\n+++ src/a\n",
		"--- ./src/a\n+++ ./src/a\n",
	} {
		view, err := correct(header+mendingHunk, false)
		require.NoError(t, err, header)
		require.Equal(t, "é\nright\n", view.Text("src/a"), header)
		require.Len(t, view.Changes(), 1, header)
	}
}

func TestAPatchThatCannotBeTakenSaysWhy(t *testing.T) {
	correct := corrector(t)
	onBase := strings.Replace(mending, "-typo", "-old", 1)
	for saved, cause := range map[string]string{
		"":                                       "the patch is empty",
		"2c2\n< typo\n---\n> right\n":            "no unified diff",
		"d\x00i\x00f\x00f\x00":                   "UTF-16 with no byte order mark",
		"\x1b[1mdiff --git a/a b/a\n":            "colour codes",
		strings.ReplaceAll(mending, "\n", "\r"):  "CR alone",
		strings.ReplaceAll(mending, "\n", " \n"): "added spaces",
		onBase:                                   "made against the base",
		gitHeader + "@@ -1,2 +1,2 @@\n é\n":      "corrupt patch",
		gitHeader + "@@ -1,2 +1,2 @@\n é\n-other\n+right\n": "src/a:1",
		gitHeader + "@@ -1,2 +1,2 @@\n é\n-tipo\n+typo\n":   "has this change already",
		gitHeader + "@@ -1,2 +1,2 @@\n é\n-typo\n+old\n":    "undoes all of the work",
		gitHeader + "@@ -1,2 +1,2 @@\n é\n-typo\n+typo\n":   "leaves the work as it is",
		strings.ReplaceAll(creating, "/new", "/../new"):     "invalid path",
	} {
		_, err := correct(saved, false)
		require.ErrorContains(t, err, cause, saved)
	}
	_, err := correct(mending, true)
	require.ErrorContains(t, err, "send it without --replace")
	view, err := correct(onBase, true)
	require.NoError(t, err)
	require.Equal(t, "é\nright\n", view.Text("src/a"))
}
