package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests type the console blocks of the manual at a terminal, and compare what they show.

// A guideStart is where the reader of a page stands at its first command.
type guideStart int

const (
	// inGreenlightsFolder is a clone or an archive of Greenlight.
	inGreenlightsFolder guideStart = iota
	// afterARun is the shop, once run 4kq2 has delivered the branch fix-shop.
	afterARun
	// atAServer is the shop, as the operator of a server.
	atAServer
)

var guideStarts = map[string]guideStart{
	"walkthrough.md": inGreenlightsFolder,
	"laptop.md":      afterARun,
	"ci.md":          afterARun,
	"operations.md":  afterARun,
	"team.md":        atAServer,
}

func TestTheManualsCommandsDoWhatItShows(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	ran := 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		steps := stepsOf(string(text))
		if len(steps) == 0 {
			continue
		}
		ran++
		t.Run(filepath.Base(page), func(t *testing.T) {
			require.Contains(t, guideStarts, filepath.Base(page), "say where this page's reader starts")
			reader := newGuideReader(t, guideStarts[filepath.Base(page)])
			for i, step := range steps {
				result := reader.follow(step)
				showsExitCode := i+1 < len(steps) && steps[i+1].command == "echo $?"
				if !showsExitCode {
					result.exits(0)
				}
			}
		})
	}
	require.Len(t, guideStarts, ran)
}

// A guideStep is one command, and the lines that the page shows after it. They may go on in the next block.
type guideStep struct {
	command string
	shown   []string
}

func stepsOf(page string) (steps []guideStep) {
	for _, block := range regexp.MustCompile("(?ms)^```console\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		for line := range strings.SplitSeq(block[1], "\n") {
			if command, typed := strings.CutPrefix(line, "$ "); typed {
				steps = append(steps, guideStep{command: command})
			} else {
				last := &steps[len(steps)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	return steps
}

// A guideReader follows a page in one shell session.
type guideReader struct {
	*world
	// ids has the real run for the start of each id on the page.
	ids map[string]string
}

func newGuideReader(t *testing.T, start guideStart) *guideReader {
	content, repair := example(t, "shop-python")
	r := &guideReader{world: newWorld(t, content, repair), ids: map[string]string{}}
	bin := t.TempDir()
	require.NoError(t, os.Symlink(program, filepath.Join(bin, "greenlight")))
	r.set("PATH="+bin+":"+os.Getenv("PATH"), "SESSION="+r.file(""), "NO_COLOR=1", "GIT_PAGER=cat")
	require.NoError(t, os.WriteFile(r.home+"/.gitconfig", []byte("[user]\nname = A\nemail = a@example.com\n"), 0o600))

	switch start {
	case inGreenlightsFolder:
		var followUp script
		require.NoError(t, json.Unmarshal([]byte(r.contentOf("../examples/demo/shop-python-followup.json")), &followUp))
		r.model.Add(followUp)
		r.set("GREENLIGHT_PROOF_TIME=")
		top, err := filepath.Abs("..")
		require.NoError(t, err)
		r.follow(guideStep{command: "cd '" + top + "'"}).exits(0)
	case afterARun:
		r.ids["4kq2"] = r.json(0, "run", "Fix the failing tests", "--yes", "--branch", "fix-shop").GetId()
		r.model.Add(script{Planner: repair.Planner})
	case atAServer:
		r.useServer()
	}
	return r
}

var (
	shownAnswer = regexp.MustCompile(`^(Carry out this plan|Deliver this diff)\?.*: (\w)$`)
	runHeading  = regexp.MustCompile(`Run (\w{12}) `)
	// varying matches ids, hashes, times and counts of tokens.
	varying   = regexp.MustCompile(`\b[a-z2-7]{12}\b|\b[0-9a-f]{7,}\b|Token \w{8}|(\d+m ?)?\d+s\b|[\d.]+k? tokens`)
	statusBar = regexp.MustCompile(`[^\n]*\r\x1b\[K`)
)

// follow types a command, answers its prompts as the page does, and looks for the page's lines in order.
func (r *guideReader) follow(step guideStep) outcome {
	typed := step.command
	for shown, id := range r.ids {
		typed = strings.ReplaceAll(typed, " "+shown, " "+id)
	}
	if strings.HasPrefix(typed, "greenlight recheck") {
		typed += " --sandbox local" // it takes that from no variable
	}
	// Each command has a shell of its own. The file $SESSION hands on the variables, the folder and the exit code.
	const save = `code=$?; { export -p; echo "cd '$PWD'; (exit $code)"; } >"$SESSION"; exit $code`
	p := r.command("sh", "-c", `. "$SESSION"; `+typed+"\n"+save)
	press := r.attachTerminal(p)
	p.Stdout = p.Stderr
	p.start()
	for _, line := range step.shown {
		if answer := shownAnswer.FindStringSubmatch(line); answer != nil {
			p.await(answer[1] + `\?[^:]*: `)
			press(answer[2] + "\n")
		}
	}
	result := p.wait()

	shownRun := runHeading.FindStringSubmatch(strings.Join(step.shown, "\n"))
	realRun := runHeading.FindStringSubmatch(result.stderr)
	if shownRun != nil && realRun != nil {
		r.ids[shownRun[1][:4]] = realRun[1]
	}
	screen := strings.ReplaceAll(statusBar.ReplaceAllString(result.stderr, ""), r.home, "/home/you")
	rest := withoutVarying(screen)
	for _, line := range step.shown {
		if line == "…" || strings.Contains(line, "on the image") { // the local sandbox has no image
			continue
		}
		var found bool
		_, rest, found = strings.Cut(rest, withoutVarying(line))
		require.True(r, found, "`%s` did not show %q, or not in that order:\n%s", step.command, line, screen)
	}
	return result
}

// withoutVarying drops what varies from run to run, and the spaces, as lines wrap at the terminal's width.
func withoutVarying(text string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(text, "#")), "")
}
