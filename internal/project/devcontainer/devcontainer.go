// Package devcontainer makes a sandbox's environment from a repository's devcontainer.json.
// It takes only what greenlight.yaml could give too, and reads nothing of the machine that it runs on.
package devcontainer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

const (
	folder   = ".devcontainer"
	fileName = "devcontainer.json"
)

// Find lists the files that the specification would choose from. Several mean that a person must choose.
func Find(files *tree.View) []string {
	for _, name := range []string{folder + "/" + fileName, "." + fileName} {
		if files.Has(name) {
			return []string{name}
		}
	}
	if !files.Below(folder) {
		return nil
	}
	var found []string
	for _, name := range files.Paths() {
		if path.Base(name) == fileName && path.Dir(path.Dir(name)) == folder {
			found = append(found, name)
		}
	}
	return found
}

// A Container is what a file gives a run.
type Container struct {
	// Environment has the image or its build, the variables, the create commands as its setup, and perhaps a workspace.
	Environment *pb.Environment
	// LeftOut is what the file asks for and does not get, in words for a person.
	LeftOut []string
}

// Read interprets one file. Of given, it heeds the workspace and the workdir. An error says why the file cannot be used.
func Read(files *tree.View, name string, given *pb.Environment) (Container, error) {
	file, err := parse(files, name)
	if err != nil {
		return Container{}, err
	}
	if file.has("dockerComposeFile") {
		return Container{}, errors.New("it needs Docker Compose")
	}
	vars := &variables{workspace: cmp.Or(given.GetWorkspace(), file.workspace()), hostValues: map[string]bool{}}
	vars.folder = file.folderIn(vars.root())

	environment := new(pb.Environment)
	if err := readImage(environment, file, vars, path.Dir(name)); err != nil {
		return Container{}, err
	}
	if dockerfile := environment.GetDockerfile(); dockerfile != "" && !files.Has(dockerfile) {
		return Container{}, fmt.Errorf("the repository has no file %s", dockerfile)
	}
	var unset []string
	environment.Env, unset = vars.environment(file.ContainerEnv, file.RemoteEnv)
	environment.Setup, err = file.createCommands(vars, given.GetWorkdir())
	if err != nil {
		return Container{}, err
	}
	environment.Workspace = vars.workspace

	leftOut := file.unsupported()
	for _, value := range slices.Sorted(maps.Keys(vars.hostValues)) {
		leftOut = append(leftOut, "the host's "+value)
	}
	for _, name := range unset {
		leftOut = append(leftOut, "the variable "+name)
	}
	return Container{Environment: environment, LeftOut: leftOut}, nil
}

// readImage sets the image, or how it is built. dir holds the file, and its paths start there.
func readImage(environment *pb.Environment, file *file, vars *variables, dir string) error {
	dockerfile := cmp.Or(file.Build.Dockerfile, file.Dockerfile)
	if dockerfile == "" {
		image, known := vars.expand(file.Image, nil)
		if !known {
			return fmt.Errorf("its image, %s, depends on the host", file.Image)
		}
		if image == "" {
			return errors.New("it names no image or Dockerfile")
		}
		environment.Image = image
		return nil
	}

	var err error
	environment.Dockerfile, err = inRepository(dir, dockerfile)
	if err != nil {
		return err
	}
	build := &pb.BuildOptions{Context: path.Dir(environment.GetDockerfile()), Args: map[string]string{}}
	if context := cmp.Or(file.Build.Context, file.Context); context != "" {
		build.Context, err = inRepository(dir, context)
		if err != nil {
			return err
		}
	}
	build.Target, _ = vars.expand(file.Build.Target, nil)
	for name, value := range file.Build.Args {
		if expanded, known := vars.expand(value.text, nil); known && !value.null { // otherwise the Dockerfile's default holds
			build.Args[name] = expanded
		}
	}
	environment.Build = build
	return nil
}

// inRepository gives a path of the file from the repository's root.
func inRepository(dir, name string) (string, error) {
	relative := strings.ReplaceAll(name, `\`, "/")
	if rest, fromRoot := strings.CutPrefix(relative, localFolder); fromRoot {
		dir, relative = ".", "./"+rest
	}
	joined := path.Join(dir, relative)
	if path.IsAbs(relative) || joined != "." && !tree.IsLocal(joined) {
		return "", fmt.Errorf("%s is outside the repository", name)
	}
	return joined, nil
}
