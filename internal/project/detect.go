package project

import (
	"path"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// What a RunSpec can hold, less a margin for the options and the setup that are added last.
const (
	maxChecks    = 32
	maxCheckSize = 6 << 10
	maxSetupSize = 14 << 10
)

// Why no check reaches a project.
const (
	noRecipe       = "detection knows no way to test it"
	noTests        = "no tests were found in it"
	outsideWorkdir = "it is outside the workdir"
	otherImage     = "it needs another image"
	sample         = "it looks like an example or a copy"
	noRoom         = "the run has no room for more checks"
)

// Detect finds every project of a repository, and gives one image with the setup and the checks of those that
// can share it. The commands run in workdir. Detection says which projects they reach.
func Detect(files *tree.View, workdir string) *pb.RunSpec {
	workdir = path.Clean(workdir)
	projects, complete := survey(files, workdir)
	d := &detection{workdir: workdir, projects: projects}
	d.main = d.chooseMain()
	for _, p := range projects {
		d.assign(p)
	}
	d.followDependencies()

	spec := &pb.RunSpec{Environment: d.environment(), Checks: d.finalChecks(), Detection: &pb.Detection{Incomplete: !complete}}
	if !complete {
		return spec
	}
	for _, p := range projects {
		if d.isBareWorkspace(p) {
			continue
		}
		spec.Detection.Projects = append(spec.Detection.Projects, &pb.Project{
			Folder:     p.dir,
			Language:   p.toolchain.language,
			Check:      uint32(p.checkNumber),
			Uncovered:  p.uncovered,
			Standalone: p.workspace == nil && !slices.ContainsFunc(projects, p.uses),
		})
	}
	return spec
}

// A detection gathers the commands of a repository's projects.
type detection struct {
	workdir  string
	projects []*project
	// main gives the image, and its setup must work. It is nil if no project can be built.
	main *project

	checks []string
	// tested are the projects whose own check is among them.
	tested []*project
	// furtherSetup installs the projects that the main one's setup does not.
	furtherSetup string
}

// chooseMain prefers the project in the workdir, then the outermost one below it, as long as there is something to run.
func (d *detection) chooseMain() *project {
	var here, below []*project
	for _, p := range d.projects {
		if p.dir == d.workdir && p.image != "" {
			here = append(here, p)
		} else if d.obstacle(p) == "" {
			below = append(below, p)
		}
	}
	for _, p := range here {
		if p.check != "" {
			return p
		}
	}
	for _, p := range here {
		if slices.ContainsFunc(below, func(other *project) bool { return other.toolchain == p.toolchain }) {
			return p
		}
	}
	if len(below) > 0 {
		return d.installer(below[0])
	}
	if len(here) > 0 {
		return here[0]
	}
	return nil
}

// installer is the project whose setup serves p: its workspace, or itself.
func (d *detection) installer(p *project) *project {
	if workspace := p.workspace; workspace != nil && workspace.installsMembers && inside(workspace.dir, d.workdir) {
		return d.installer(workspace)
	}
	return p
}

// obstacle says why a project gets no check of its own in any image, or gives "".
func (d *detection) obstacle(p *project) string {
	switch {
	case p.toolchain.read == nil:
		return noRecipe
	case p.check == "" || !p.hasTests && p.dir != d.workdir:
		return noTests
	case !inside(p.dir, d.workdir):
		return outsideWorkdir
	case p.workspace == nil && hasFolder(relative(p.dir, d.workdir), sampleFolders):
		return sample
	}
	return ""
}

// assign gives a project the check of one above it, or its own, or the reason why it has none.
func (d *detection) assign(p *project) {
	p.uncovered = d.obstacle(p)
	for _, outer := range p.above {
		if slices.Contains(d.tested, outer) && outer.covers != nil && outer.covers(p) {
			if p.uncovered == "" && p.workspace == nil {
				d.install(p)
			}
			p.checkNumber, p.uncovered = outer.checkNumber, ""
			return
		}
	}
	switch {
	case p.uncovered != "":
	case p.toolchain != d.main.toolchain:
		p.uncovered = otherImage
	case !d.hasRoom():
		p.uncovered = noRoom
	default:
		d.install(p)
		d.addCheck(p)
	}
}

func (d *detection) hasRoom() bool {
	return len(d.furtherSetup) < maxSetupSize && (len(d.checks) < maxChecks || len(d.checks[maxChecks-1]) < maxCheckSize)
}

// install adds the setup of a further project. It may fail, so that no project keeps a run from working on another.
func (d *detection) install(p *project) {
	installer := d.installer(p)
	step := "(" + d.command(installer, installer.setup) + ") || true\n"
	if installer != d.main && len(d.furtherSetup) < maxSetupSize && !strings.Contains(d.furtherSetup, step) {
		d.furtherSetup += step
	}
}

// addCheck gives a project a check. Those past the limit share the last.
func (d *detection) addCheck(p *project) {
	check := d.command(p, p.check)
	switch len(d.checks) {
	case maxChecks - 1:
		d.checks = append(d.checks, "("+check+")")
	case maxChecks:
		d.checks[maxChecks-1] += " && (" + check + ")"
	default:
		d.checks = append(d.checks, check)
	}
	p.checkNumber = len(d.checks)
	d.tested = append(d.tested, p)
}

// followDependencies counts a project without tests as reached by the tests of one that uses it.
func (d *detection) followDependencies() {
	reached := slices.DeleteFunc(slices.Clone(d.projects), func(p *project) bool { return p.checkNumber == 0 })
	for i := 0; i < len(reached); i++ {
		user := reached[i]
		for _, p := range d.projects {
			if p.uncovered == noTests && user.uses(p) {
				p.checkNumber, p.uncovered = user.checkNumber, ""
				reached = append(reached, p)
			}
		}
	}
}

// isBareWorkspace reports whether a project has nothing to test but its members. Code of its own is then in no project.
func (d *detection) isBareWorkspace(p *project) bool {
	isMember := func(other *project) bool { return other.workspace == p }
	return p.uncovered == noTests && len(p.above) == 0 && slices.ContainsFunc(d.projects, isMember)
}

// finalChecks keeps each check out of the projects below it that have their own.
func (d *detection) finalChecks() []string {
	checks := slices.Clone(d.checks)
	for _, p := range d.tested {
		for _, outer := range p.above {
			if outer.leaveOut == "" || !slices.Contains(d.tested, outer) || outer.checkNumber == maxChecks {
				continue
			}
			check := &checks[outer.checkNumber-1]
			if len(*check) < maxCheckSize {
				*check += " " + outer.leaveOut + quote(relative(p.dir, outer.dir))
			}
		}
	}
	return checks
}

func (d *detection) environment() *pb.Environment {
	if d.main == nil {
		return &pb.Environment{Image: "debian:stable-slim"}
	}
	image := d.main.image
	for _, p := range d.tested {
		image = newerGoImage(image, p.image)
	}
	// The main project comes last, so that its versions win where projects share what they install.
	return &pb.Environment{Image: image, Setup: d.furtherSetup + d.command(d.main, d.main.setup), Env: d.main.env}
}

// command turns one that runs in a project's folder into one that runs in the workdir.
func (d *detection) command(p *project, command string) string {
	if p.dir == d.workdir {
		return command
	}
	return "cd " + quote(relative(p.dir, d.workdir)) + " && " + command
}
