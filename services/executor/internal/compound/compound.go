// Package compound finds the failures that a shell forgets: those of a line that is not the last, or of an early
// stage of a pipeline. It only watches. The command runs as it would, and keeps its exit code.
//
// `set -eo pipefail` would be no answer. It passes over `! a` and the a of `a && b`, fails `yes | head -1`, and turns
// `! lint | grep error` round.
package compound

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/shell"
)

// A Script is a command, rewritten so that each part whose failure would be lost leaves a mark.
type Script struct {
	// Text is what to run.
	Text string
	// ListMarks is a command to run afterwards, whose output Failures reads. It is empty if nothing is watched.
	ListMarks string

	parts []part
	// opaque is the command, if it may have several parts and could not be parsed.
	opaque string
}

// A part is a watched line or stage.
type part struct {
	text string
	// program is the name of the last command in it, if that is a plain word.
	program string
	// readers are the programs that its output passes through.
	readers []string
	// silenced is set if its errors are thrown away, as in `ls none 2>/dev/null`.
	silenced bool
	setting
}

// A setting is what the command around a part says of its failure.
type setting struct {
	// captured is set if its output goes into a variable or a word.
	captured bool
	// tested is set if it is, or is part of, a condition.
	tested bool
	// mayBeExpected is set if the check takes only the output, and may want that of a failure.
	mayBeExpected bool
}

// marker defines the function that leaves a mark, and gives back the exit code. It needs no program but the shell.
const marker = `greenlight_mark() { [ "$2" = 0 ] || true >%s/"mark-$1-$2"; return "$2"; }; `

// Watch rewrites a command. The marks are empty files in dir.
func Watch(command, dir string) Script {
	unread := Script{Text: command}
	if strings.ContainsAny(command, "|;\n") {
		unread.opaque = command
	}
	file, err := shell.Parse(command)
	if err != nil {
		return unread
	}
	folder := shell.Quote(dir)
	w := newWatcher(command, fmt.Sprintf(marker, folder))
	w.list(file.Stmts, false)
	if len(w.parts) == 0 {
		return Script{Text: command}
	}
	text := w.marker + w.rewritten()
	if _, err := shell.Parse(text); err != nil {
		return unread
	}
	return Script{Text: text, ListMarks: "cd " + folder + " && echo mark-*", parts: w.parts}
}

var (
	markName   = regexp.MustCompile(`mark-(\d+)-(\d+)`)
	brokenPipe = regexp.MustCompile(`(?i)broken ?pipe|EPIPE`)
)

// Failures sorts the parts that did not exit with 0, by what ListMarks and the command itself printed.
func (s Script) Failures(marks, output []byte) (failed, doubtful []*pb.FailedPart) {
	if s.opaque != "" {
		return nil, []*pb.FailedPart{{Command: firstLine(s.opaque)}}
	}
	codes := make([][]int, len(s.parts))
	for _, match := range markName.FindAllStringSubmatch(string(marks), -1) {
		id, _ := strconv.Atoi(match[1])
		code, _ := strconv.Atoi(match[2])
		if id < len(codes) && code < 256 {
			codes[id] = append(codes[id], code)
		}
	}
	complained := len(marks) > 0 && brokenPipe.Match(output)
	for id, p := range s.parts {
		worst := harmless
		found := &pb.FailedPart{Command: firstLine(p.text)}
		for _, code := range codes[id] {
			meaning := p.meaningOf(code, complained)
			if meaning > worst {
				worst, found.ExitCode = meaning, int32(code)
			}
		}
		switch worst {
		case failure:
			failed = append(failed, found)
		case unclear:
			found.MayBeExpected = p.mayBeExpected || slices.ContainsFunc(p.readers, asserters.has)
			doubtful = append(doubtful, found)
		}
	}
	return failed, doubtful
}

// A meaning is what an exit code says, from the best to the worst.
type meaning int

const (
	harmless meaning = iota
	unclear
	failure
)

const (
	failedUnderXargs = 123
	gitGaveUp        = 128
	killedBySIGPIPE  = 128 + 13
)

// meaningOf reads an exit code other than 0. complained is set if some program spoke of a broken pipe.
func (p part) meaningOf(code int, complained bool) meaning {
	piped := len(p.readers) > 0
	judged := slices.ContainsFunc(p.readers, judges.has)
	cutOff := piped && (code == killedBySIGPIPE || complained && slices.ContainsFunc(p.readers, impatient.has))
	switch {
	case cutOff && (judged || plumbing.has(p.program)):
		return harmless
	case cutOff: // it might have gone on to fail
		return unclear
	case (piped || p.captured) && foundNothing(p.program, code):
		return harmless
	case p.captured && questions.has(p.program):
		return harmless
	case p.isProbe(code):
		return harmless
	case judged || p.captured || p.tested: // `tool --bad | grep usage` expects a failure, and `lint | grep -v old` hides one
		return unclear
	case listers.has(p.program):
		return unclear
	}
	return failure
}

// isProbe reports whether a part only looked for something that it knew might not be there.
func (p part) isProbe(code int) bool {
	looksUp := lookups.has(p.program) || p.program == "git" && code == gitGaveUp
	return p.silenced && looksUp && !slices.Contains(p.readers, "xargs")
}

func foundNothing(program string, code int) bool {
	return program == "ls" || searches.has(program) && (code == 1 || code == failedUnderXargs)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return fmt.Sprintf("%.200s", strings.TrimSpace(line))
}
