package runs

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Word is an enum's value without its prefix, such as "still_failing".
func Word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

// Words is Word for a person, such as "still failing".
func Words(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(Word(value, prefix), "_", " ")
}

// Uncommitted names the files in which a source differs from its last commit.
func Uncommitted(source *pb.Source) string {
	text := prose.Line(strings.Join(source.GetUncommittedPaths(), ", "))
	if more := int(source.GetUncommittedFiles()) - len(source.GetUncommittedPaths()); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Names is Some for tests, whose names may hold what parts a list or a sentence.
func Names(tests []string) string { return prose.Some(QuotedNames(shortList(tests))) }

// QuotedNames puts quotes around each test's name that holds a comma or a semicolon.
func QuotedNames(tests []string) (names []string) {
	for _, name := range tests {
		if strings.ContainsAny(name, ",;") {
			name = `"` + name + `"`
		}
		names = append(names, name)
	}
	return names
}

// Counts sums up a check's tests, such as "2 failed, 5 passed". It is empty if it named none.
func Counts(result *pb.CheckResult) string {
	var counts []string
	add := func(n uint32, outcome string) {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	add(result.GetFailed(), "failed")
	add(result.GetPassed(), "passed")
	add(result.GetSkipped(), "skipped")
	return strings.Join(counts, ", ")
}
