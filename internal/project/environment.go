package project

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// settleSandbox drops what the spec's back end has no use for, and checks that the rest fits together.
func settleSandbox(spec *pb.RunSpec) error {
	environment := spec.GetEnvironment()
	local := environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
	if local {
		environment.Image, environment.Dockerfile, environment.Workspace = "", "", ""
	}
	switch {
	case len(spec.GetMustPass()) > 0 && len(spec.GetChecks()) == 0:
		return errors.New("--must-pass names tests, so it needs a --check that runs them")
	case local && len(environment.GetServices()) > 0:
		return errors.New("services are containers, so they need --sandbox docker")
	case environment.GetSetup() != "" && !runs.HasSandbox(spec):
		return errors.New("a setup command needs an image to run in; give --image")
	}
	return nil
}

// settlePaths puts the paths of an environment in their one spelling, and checks them.
func settlePaths(e *pb.Environment, view *tree.View) error {
	names := []*string{&e.Workdir, &e.Dockerfile, &e.Workspace}
	if e.GetBuild() != nil {
		names = append(names, &e.Build.Context)
	}
	for _, name := range names {
		*name = path.Clean(*name)
		if *name == "." {
			*name = ""
		}
	}
	workspace := e.GetWorkspace()
	switch {
	case e.GetImage() != "" && e.GetDockerfile() != "":
		return errors.New("give an image or a dockerfile, not both")
	case e.GetDockerfile() != "" && !view.Has(e.GetDockerfile()):
		return fmt.Errorf("the repository has no file %s; give the dockerfile's path from its root", e.GetDockerfile())
	case e.GetDockerfile() != "" && e.GetBuild().GetContext() != "" && !view.Below(e.GetBuild().GetContext()):
		return fmt.Errorf("the repository has no folder %s to build in", e.GetBuild().GetContext())
	case path.IsAbs(e.GetWorkdir()):
		return fmt.Errorf("workdir is a folder of the repository, such as services/api; "+
			"to put the repository at %s, use workspace", e.GetWorkdir())
	case e.GetWorkdir() != "" && !view.Below(e.GetWorkdir()):
		return fmt.Errorf("the repository has no folder %s; give the workdir from its root", e.GetWorkdir())
	case workspace != "" && !validWorkspace(workspace):
		return fmt.Errorf("the workspace cannot be %s; give a folder's absolute path, such as /app", workspace)
	}
	return nil
}

// reservedFolders are at the top of a container, and cannot hold the repository. The empty name is the root itself.
var reservedFolders = []string{"", "proc", "sys", "dev", ".greenlight"}

func validWorkspace(workspace string) bool {
	if !path.IsAbs(workspace) {
		return false
	}
	top := strings.Split(workspace, "/")[1]
	return !slices.Contains(reservedFolders, top)
}

// CheckImages holds all of an environment's images to those that a spec allows.
func CheckImages(spec *pb.RunSpec, environment *pb.Environment) (err error) {
	if environment.GetDockerfile() != "" {
		if allowed := spec.GetAllowImages(); len(allowed) > 0 && !slices.Contains(allowed, "dockerfile") {
			err = fmt.Errorf("a build %w dockerfile", runs.ErrImage)
		}
	} else if environment.GetImage() != "" {
		err = runs.CheckImage(spec, environment.GetImage())
	}
	for _, service := range environment.GetServices() {
		err = errors.Join(err, runs.CheckImage(spec, service.GetImage()))
	}
	return err
}
