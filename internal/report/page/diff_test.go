package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func readFile(t *testing.T, lines ...string) *File {
	d, err := ReadDiff(strings.NewReader("diff --git a/f b/f\n@@ -1 +1 @@\n"+strings.Join(lines, "\n")), inReport)
	require.NoError(t, err)
	return d.Files[0]
}

func TestInvisibleCharactersAreSpelledOutAndMarked(t *testing.T) {
	for text, want := range map[string]string{
		"a\u202eb\u2066":       `a[\u202e]b[\u2066]`,
		`typed \u202e`:         `typed \u202e`,
		"is\u200dAdmin":        `is[\u200d]Admin`,
		"a,\u3164":             `a,[\u3164]`,
		"x\ufe01\U000e0100":    `x[\ufe01][\U000e0100]`,
		"é\u200d\u200c":        "é\u200d" + `[\u200c]`,
		"❤\ufe0f\u200d🔥\tnext": "❤\ufe0f\u200d🔥\tnext",
		"a\rb\xff\r":           `a[\r]b[\xff]\r`,
	} {
		f := readFile(t, "+"+text)
		var got string
		for _, p := range f.Lines[1].Pieces {
			if p.Class == "invisible" {
				p.Text = "[" + p.Text + "]"
			}
			got += p.Text
		}
		require.Equal(t, want, got)
		require.Equal(t, strings.Contains(want, "["), len(f.Notes) > 0, want)
	}
}

func TestRowsSetRemovedLinesBesideAddedOnes(t *testing.T) {
	var got []string
	for _, row := range readFile(t, "-a", "-b", "+c", " d", "-e", "+f", "+g", " h", "+i").Rows()[1:] {
		sides := []string{"_", "_"}
		for i, l := range []*Line{row.Old, row.New} {
			if l != nil {
				sides[i] = l.text
			}
		}
		got = append(got, strings.Join(sides, ""))
	}
	require.Equal(t, []string{"ac", "b_", "dd", "ef", "_g", "hh", "_i"}, got)
}

func TestAPartEndsAtSoManyFilesOrLines(t *testing.T) {
	patch := "diff --git a/long b/long\n@@ -0,0 +1 @@\n" + strings.Repeat("+x\n", partLines)
	for n := range partFiles + 1 {
		patch += fmt.Sprintf("diff --git a/%d b/%[1]d\n@@ -0,0 +1 @@\n+x\n", n)
	}
	second := inReport
	second.Shows = func(f *File) bool { return f.Part == 2 }
	d, err := ReadDiff(strings.NewReader(patch), second)
	require.NoError(t, err)
	require.Len(t, d.Shown(), partFiles)
	require.Equal(t, "0", d.Shown()[0].Name)
	require.Equal(t, 3, d.Files[partFiles+1].Part)
	require.Empty(t, d.Files[0].Lines)
	require.Equal(t, partLines, d.Files[0].Added)
}

func TestCodeInProseIsSetApart(t *testing.T) {
	require.Equal(t, []passage{
		{Text: "Run "}, {Text: "make", Code: true}, {Text: ":\n"}, {Text: "a `b`", Block: true}, {Text: "a lone ` stays"},
	}, passages("Run `make`:\n```sh\na `b`\n```\na lone ` stays"))
}
