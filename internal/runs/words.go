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
