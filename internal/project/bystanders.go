package project

import (
	"path"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Untouched reports whether a detected check, counted from 1, is only of further projects in which nothing has changed.
// standalone is set if those use no other part of the repository either, so that the change cannot bear on them.
func Untouched(spec *pb.RunSpec, check int, changed []string) (untouched, standalone bool) {
	workdir := path.Clean(spec.GetEnvironment().GetWorkdir())
	standalone = true
	for _, project := range spec.GetDetection().GetProjects() {
		if int(project.GetCheck()) != check {
			continue
		}
		touched := slices.ContainsFunc(changed, func(file string) bool { return inside(file, project.GetFolder()) })
		if touched || project.GetFolder() == workdir {
			return false, false
		}
		untouched = true
		standalone = standalone && project.GetStandalone()
	}
	return untouched, untouched && standalone
}
