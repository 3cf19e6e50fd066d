// Package report reads what test runners print and write, and tells each test's result.
package report

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Status is how a test ended.
type Status int

// Absent is for a test that a report lacks, or that has not ended yet.
const (
	Absent Status = iota
	Passed
	Failed
	Skipped
)

// statuses are by the words that Go, Cargo and unittest print.
var statuses = map[string]Status{
	"PASS": Passed, "FAIL": Failed, "SKIP": Skipped,
	"ok": Passed, "FAILED": Failed, "ERROR": Failed, "ignored": Skipped,
}

// A Test is one test's result.
type Test struct {
	// Name is unique within its report.
	Name   string
	Status Status
	// Message says why it failed.
	Message string
	// Failures counts the cases under this one name that failed, such as subtests, where the runner tells them apart.
	// Cases are the labels of those that have one.
	Failures int
	Cases    []string
	// Logged counts the lines that a failed Go test wrote. Each may be a failed row of a table, or only a remark.
	Logged int
	// Family is shared by the cases of one test that takes parameters.
	Family string
	// Suite is set if this is no test, but a file or package whose tests could not run, or that named none.
	// Their names would start with Prefix.
	Suite  bool
	Prefix string
}

// Unnamed reports whether this is a file that exited with 0 and named no test, which says no more than an exit code.
func (t Test) Unnamed() bool { return t.Suite && t.Status == Passed }

func (t *Test) addFailure(label string) {
	t.Failures++
	if label != "" {
		t.Cases = append(t.Cases, clipName(label))
	}
}

// Bounds on memory, whatever is read.
const (
	maxInput    = 32 << 20
	maxTests    = 200_000
	maxName     = 300
	maxMessage  = 2000
	maxMessages = 200
	maxLine     = 64 << 10
)

// A list gathers tests within the bounds.
type list struct {
	// limit is how many tests it takes before it is full.
	limit    int
	tests    []Test
	times    map[string]int
	messages int
	full     bool
}

// hasRoom reports whether a reader that holds some tests may take one more. If it may not, the list is marked as full.
func (l *list) hasRoom(held int) bool {
	if held == l.limit {
		l.full = true
	}
	return !l.full
}

func (l *list) add(t Test) {
	if !l.hasRoom(len(l.tests)) {
		return
	}
	t.Name = strings.Join(strings.Fields(plainText(t.Name)), " ")
	if len(t.Name) > maxName {
		t.Name = fmt.Sprintf("%s…%.4x", strings.ToValidUTF8(t.Name[:maxName], ""), sha256.Sum256([]byte(t.Name)))
	}
	family, _, hasParameters := strings.Cut(t.Name, "[")
	if hasParameters && t.Family == "" {
		t.Family = family
	}
	l.times[t.Name]++
	if l.times[t.Name] > 1 { // no name has two spaces of its own
		t.Name = fmt.Sprintf("%s  (%d)", t.Name, l.times[t.Name])
	}
	if t.Status == Failed && l.messages < maxMessages {
		l.messages++
		message := plainText(shorten(t.Message))
		t.Message = strings.Clone(strings.TrimSpace(message))
	} else {
		t.Message = ""
	}
	t.Family, t.Prefix = clipName(t.Family), clipName(t.Prefix)
	l.tests = append(l.tests, t)
}

func clipName(text string) string { return strings.Clone(text[:min(len(text), maxName)]) }

func plainText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(ansi.Strip(text), "\x00", ""), "?")
}

func shorten(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return text[:maxMessage/2] + "\n[…]\n" + text[len(text)-maxMessage/2:]
}

// appendLine adds a line to a message, which stays short.
func appendLine(message *string, line string) {
	*message += line + "\n"
	if len(*message) > 2*maxMessage {
		*message = shorten(*message)
	}
}

// A reader follows one runner's output, a line at a time, and ignores all else.
type reader interface {
	line(text string)
	end()
}

// Read finds the tests in a check's output and in its JUnit XML, which may be several documents.
func Read(log, junit io.Reader) ([]Test, error) { return readUpTo(maxTests, log, junit) }

func readUpTo(limit int, log, junit io.Reader) ([]Test, error) {
	l := &list{limit: limit, times: map[string]int{}}
	if err := readJUnit(io.LimitReader(junit, maxInput), l); err != nil {
		return nil, fmt.Errorf("its JUnit XML is malformed: %.200s", plainText(err.Error()))
	}
	readers := []reader{&goTest{list: l}, &cargo{list: l}, &tap{list: l}, &nodeSpec{list: l}}
	if len(l.tests) == 0 { // its hook would have said the same in the XML
		readers = append(readers, &unittest{list: l})
	}
	if err := readLog(log, readers, l); err != nil {
		return nil, err
	}
	if l.full {
		return nil, fmt.Errorf("it reports more than the limit of %d tests", limit)
	}
	return l.tests, nil
}

// readLog gives each line to every reader, until the log ends or their list is full.
func readLog(log io.Reader, readers []reader, l *list) error {
	lines := bufio.NewReaderSize(io.LimitReader(log, maxInput), maxLine)
	skipping := false // the rest of a line that is over maxLine
	for !l.full {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if !skipping {
			text := string(line)
			if strings.Contains(text, "\x1b") {
				text = ansi.Strip(text)
			}
			for _, r := range readers {
				r.line(text)
			}
		}
		skipping = more
	}
	for _, r := range readers {
		r.end()
	}
	return nil
}
