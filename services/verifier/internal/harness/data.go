package harness

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/tree"
)

var isData = regexp.MustCompile(`\.(txt|out|json|jsonl|[ct]sv|ya?ml|xml|html)$`).MatchString

// DataOfTests lists the changed data files whose name is in a test of the base. They may be the product's, or expected values.
func DataOfTests(ctx context.Context, view *tree.View, spec *pb.RunSpec, s Split) (named []string, err error) {
	var data []string
	for _, change := range view.Changes() {
		name := change.GetPath()
		if isData(name) && view.Base.Has(name) && !manifest.Is(name) && !slices.Contains(s.Tests, name) {
			data = append(data, name)
		}
	}
	base := tree.NewView(view.Base, nil)
	for _, test := range view.Base.Paths() {
		if len(data) == 0 || ctx.Err() != nil {
			break
		}
		if !isSource(test) || !isTestPath(spec, test) {
			continue
		}
		text := base.Text(test)
		data = slices.DeleteFunc(data, func(name string) bool {
			found := strings.Contains(text, path.Base(name))
			if found {
				named = append(named, name)
			}
			return found
		})
	}
	return named, ctx.Err()
}

var (
	// comparison matches a call of diff or cmp, but not of `git diff`, with its arguments.
	comparison   = regexp.MustCompile(`(?m)(?:^|[;&|("])[ \t@]*(?:diff|cmp) ([^;&|\n]*)`)
	substitution = regexp.MustCompile(`[<$]\([^)]*\)?`)
)

// ComparedWith lists the files of the base that a check, or a script that it runs, compares with some output.
func ComparedWith(base *tree.View, spec *pb.RunSpec, check string) (expected []string) {
	workdir := spec.GetEnvironment().GetWorkdir()
	_, commands := scriptsOf(base, &pb.RunSpec{Environment: &pb.Environment{Workdir: workdir}, Checks: []string{check}})
	for _, match := range comparison.FindAllStringSubmatch(commands, -1) {
		arguments := substitution.ReplaceAllString(match[1], "-")
		var files []string
		readsOutput := false
		for operand := range strings.FieldsSeq(arguments) {
			operand = strings.Trim(operand, `"'`)
			name := path.Join(workdir, operand)
			if operand == "-" || strings.Contains(commands, ">"+operand) || strings.Contains(commands, "> "+operand) {
				readsOutput = true
			} else if base.Has(name) && isExpectation(name) {
				files = append(files, name)
			}
		}
		if readsOutput {
			expected = append(expected, files...)
		}
	}
	return expected
}

// isExpectation leaves out a generated source file, and a file such as a manifest that a formatter has to leave alone.
func isExpectation(name string) bool { return !isSource(name) && !manifest.Is(name) }
