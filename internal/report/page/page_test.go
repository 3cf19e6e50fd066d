package page

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func write(t *testing.T, run *pb.Run, patch string, entries ...*pb.TrajectoryEntry) (string, *html.Node) {
	var trajectory, page strings.Builder
	for _, entry := range entries {
		trajectory.WriteString(protojson.Format(entry) + "\n")
	}
	trajectory.WriteString(`{"eventOfALaterRelease": {}}`)
	require.NoError(t, Write(&page, run, strings.NewReader(patch), strings.NewReader(trajectory.String()), second(60)))
	root, err := html.Parse(strings.NewReader(page.String()))
	require.NoError(t, err)
	return page.String(), root
}

// section is what the element with an id says, with its white space collapsed.
func section(root *html.Node, id string) string {
	var words []string
	for node := range root.Descendants() {
		if len(node.Attr) > 0 && node.Attr[len(node.Attr)-1] == (html.Attribute{Key: "id", Val: id}) {
			for inner := range node.Descendants() {
				if inner.Type == html.TextNode {
					words = append(words, strings.Fields(inner.Data)...)
				}
			}
		}
	}
	return strings.Join(words, " ")
}

const hostile = "\"'></title></style></pre></svg><script>alert(1)</script><img src=//example.com/x onerror=alert(1)>\x1b[2J\u202e\u009b"

// poison sets every string of a message, and of all that it can hold, so that a new field is tested too.
func poison(m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		switch field := m.Descriptor().Fields().Get(i); {
		case field.IsMap():
			if field.MapValue().Kind() == protoreflect.StringKind {
				m.Mutable(field).Map().Set(protoreflect.ValueOfString(hostile).MapKey(), protoreflect.ValueOfString(hostile))
			}
		case field.IsList() && field.Message() != nil:
			poison(m.Mutable(field).List().AppendMutable().Message())
		case field.IsList() && field.Kind() == protoreflect.StringKind:
			m.Mutable(field).List().Append(protoreflect.ValueOfString(hostile))
		case field.Message() != nil && (field.ContainingOneof() == nil || m.Has(field)):
			poison(m.Mutable(field).Message())
		case field.Kind() == protoreflect.StringKind && (field.ContainingOneof() == nil || m.Has(field)):
			m.Set(field, protoreflect.ValueOfString(hostile))
		}
	}
}

func TestAllTextStaysText(t *testing.T) {
	run := &pb.Run{CreateTime: timestamppb.New(second(0))}
	entries := story("1 1-plan started, 2 1-plan prompt, 3 1-plan reply, 4 1-plan result, 5 1-plan note")
	poison(run.ProtoReflect())
	for _, entry := range entries {
		poison(entry.ProtoReflect())
	}
	patch := fmt.Sprintf("diff --git %q %q\n@@ -1 +1 @@ %[3]s\n-x = %[3]s\n+x = \xff%[3]s\n", "a/"+hostile+".go", "b/"+hostile+".go", hostile)
	page, root := write(t, run, patch, entries...)

	require.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x{7f}-\x{9f}\x{202e}\x{fffd}]`, page)
	for _, id := range []string{
		"verdict", "risks", "summary", "fork", "timeline", "attempts", "tests", "diff", "plan-0", "decisions", "settings", "transcript",
	} {
		require.Contains(t, section(root, id), `<script>alert(1)</script><img src=//example.com/x onerror=alert(1)>\x1b[2J\u202e\u009b`, id)
	}
	var policy, sheet string
	for node := range root.Descendants() {
		if node.Type != html.ElementNode {
			continue
		}
		require.NotContains(t, []string{"script", "img", "a", "link", "iframe", "form"}, node.Data)
		for _, attribute := range node.Attr {
			require.Contains(t,
				strings.Fields("lang charset http-equiv name content class id open colspan tabindex role aria-label aria-hidden x y width height"),
				attribute.Key)
			if attribute.Val == "Content-Security-Policy" {
				policy = node.Attr[1].Val
			}
		}
		if node.Data == "style" {
			sheet += node.FirstChild.Data
		}
	}
	hash := sha256.Sum256([]byte(sheet))
	require.Equal(t,
		"default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(hash[:])+"'; base-uri 'none'; form-action 'none'", policy)
}

func TestAttemptsAreComparedAndAForksPastIsMarked(t *testing.T) {
	_, root := write(t, &pb.Run{
		CreateTime: timestamppb.New(second(0)),
		Fork:       &pb.Fork{RunId: "parentparent", Plan: 1, Step: 2},
		Attempts: []*pb.Attempt{
			{Plan: 1, Number: 1, Setback: "TestCart broke", Verdict: &pb.Verdict{Outcome: pb.Outcome_OUTCOME_FAILED}},
			{
				Plan: 1, Number: 2, Chosen: true, Verdict: &pb.Verdict{Outcome: pb.Outcome_OUTCOME_PASSED, Summary: "all pass"},
				Diff:  &pb.Diff{Files: []*pb.FileStat{{Added: 3, Removed: 1}}},
				Usage: &pb.Usage{ModelCalls: 4, InputTokens: 12000, OutputTokens: 34, Cost: 1.5},
			},
			{Plan: 1, Number: 3, Running: true},
		},
	}, "", story("-9 4-execute reply, -8 4-execute result, 1 5-execute-2 started, 2 5-execute-2 prompt")...)
	require.Contains(t, section(root, "attempts"),
		"1 of plan 1 Failed TestCart broke – 2 of plan 1 chosen Passed all pass 1 file, +3 -1 4 12,034 $1.50 0 ms 3 of plan 1 running")
	require.Regexp(t, `UTC Attempt 2 Queued: 1.0 s, .* Not yet recorded: 58.0 s, in job 5-execute-2 1 min 0 s Greenlight itself`,
		section(root, "timeline"))
	require.Contains(t, section(root, "fork"), "at plan 1 after step 2")
	require.Contains(t, section(root, "transcript"),
		"4-execute from the parent run run_command make command: make made 5-execute-2 attempt 2 Prompt")
}

func TestADiffAsGitWritesIt(t *testing.T) {
	long := strings.Repeat("the same\n", 20)
	repo := testbed.NewRepo(t, testbed.Files{
		"a b/é.go": "package a\n\nvar n = 1 // one\n",
		"gone":     "-- a/x\n",
		"old":      long,
		"run.sh":   "true\n",
	})
	repo.Git("mv", "old", "new\nname")
	repo.Git("rm", "gone")
	repo.Write(testbed.Files{"a b/é.go": "package a\n\nvar n = 12 // one\n", "blob": "\x00\x01", "z": "diff --git a/y b/y\u202e"})
	repo.Git("add", ".")
	repo.Git("update-index", "--chmod=+x", "run.sh")
	d, err := ReadDiff(strings.NewReader(repo.Git("diff", "--cached", "--binary", "--find-renames")), inReport)
	require.NoError(t, err)
	var files []string
	for _, f := range d.Files {
		files = append(files, fmt.Sprintf("%s %v +%d -%d", f.Name, f.Notes, f.Added, f.Removed))
	}
	require.Equal(t, []string{
		"a b/é.go [] +1 -1", "blob [new binary] +0 -0", "gone [deleted] +0 -1", `new\nname [renamed from old] +0 -0`,
		"run.sh [made executable] +0 -0",
		"z [new holds invisible characters, spelled out here] +1 -0",
	}, files)
	added := d.Files[0].Lines[4]
	require.Equal(t, [2]int{0, 3}, [2]int{added.Old, added.New})
	require.Equal(t, []piece{
		{"var", "keyword", false}, {" n = ", "", false}, {"12", "number", true}, {" ", "", false}, {"// one", "comment", false},
	}, added.Pieces)
}

func TestHighlightingKeepsEveryCharacter(t *testing.T) {
	testbed.Seed(t, 500)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("if 1\"'`\\/*#éè€")))
		lines := []*Line{{Class: "removed", text: text.Draw(t, "old")}, {Class: "added", text: text.Draw(t, "new")}}
		name := rapid.SampledFrom([]string{"a.go", "a.py", "a.sql", "a.html", "a.md", "a.yaml", "a"}).Draw(t, "name")
		highlight([]*File{{Name: name, Lines: lines}})
		for _, l := range lines {
			var whole string
			for _, p := range l.Pieces {
				require.True(t, utf8.ValidString(p.Text))
				whole += p.Text
			}
			require.Equal(t, l.text, whole)
		}
	})
}

func TestWhatIsTooLargeIsCutWithANote(t *testing.T) {
	patch := "diff --git a/lock b/lock\n@@ -0,0 +1,5000 @@\n" + strings.Repeat("+pinned\n", 5000) +
		"diff --git a/min b/min\n@@ -0,0 +1 @@\n+" + strings.Repeat("€", 1000) + "\n" +
		strings.Repeat("diff --git a/f b/f\nnew file mode 100644\n", maxFiles)
	prompt := &pb.TrajectoryEntry{
		Job:   "1-plan",
		Event: &pb.TrajectoryEntry_Prompt_{Prompt: &pb.TrajectoryEntry_Prompt{Text: "first\n" + strings.Repeat("x", 20_000) + " last"}},
	}
	page, root := write(t, &pb.Run{Id: "abc"}, patch, slices.Repeat([]*pb.TrajectoryEntry{prompt}, 300)...)
	require.Less(t, len(page), 3<<20)
	for _, note := range []string{
		"greenlight diff abc", "+5000", "3001 more lines not shown", "€ 1002 more bytes not shown", "2 more files not shown",
	} {
		require.True(t, strings.Contains(section(root, "diff"), note), note)
	}
	for _, note := range []string{"x [… 7,723 bytes left out …] x", "x last", "too long to show in full"} {
		require.True(t, strings.Contains(section(root, "transcript"), note), note)
	}
}

func TestABrokenDownloadGivesNoPage(t *testing.T) {
	var page strings.Builder
	broken := errors.New("the server has gone")
	require.ErrorIs(t, Write(&page, &pb.Run{}, iotest.ErrReader(broken), strings.NewReader(""), second(0)), broken)
	require.ErrorIs(t, Write(&page, &pb.Run{}, strings.NewReader(""), iotest.ErrReader(broken), second(0)), broken)
	require.Empty(t, page.String())
}

func TestALineIsColouredByItsFilesLanguage(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       []piece
	}{
		{"a.py", `x = "#" # y`, []piece{{Text: "x = "}, {Text: `"#"`, Class: "string"}, {Text: " "}, {Text: "# y", Class: "comment"}}},
		{"src/a.hs", "x -- y", []piece{{Text: "x "}, {Text: "-- y", Class: "comment"}}},
		{"a.go", "go \xff go", []piece{{Text: "go", Class: "keyword"}, {Text: " \xff go"}}},
		{"notes", "if 1", []piece{{Text: "if 1"}}},
	} {
		l := &Line{Class: "added", text: c.text}
		highlight([]*File{{Name: c.name, Lines: []*Line{l}}})
		require.Equal(t, c.want, l.Pieces, c.name)
	}
}

func TestPastTheDeadlineALineIsPlain(t *testing.T) {
	require.Equal(t, []piece{{Text: "var n = 1"}}, colour(lexers.Go, "var n = 1", time.Time{}))
}
