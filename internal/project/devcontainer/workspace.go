package devcontainer

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/greenlight/greenlight/internal/tree"
)

const (
	localFolder = "${localWorkspaceFolder}"
	// cloneName stands for the name of the folder that the repository was cloned into, which a run does not have.
	cloneName = "repository"
)

var (
	// usualWorkspace is where other tools put a repository. Files often spell it out.
	usualWorkspace = regexp.MustCompile(`(?:^|[^\w./-])(/workspaces/[\w.-]+)`)
	// repositoryMount and mountTarget read the options of a workspaceMount.
	repositoryMount = regexp.MustCompile(`\b(?:source|src)=\$\{localWorkspaceFolder\}/?(?:,|$)`)
	mountTarget     = regexp.MustCompile(`\b(?:target|dst|destination)=([^,]+)`)
)

func withCloneName(text string) string {
	return strings.ReplaceAll(text, "${localWorkspaceFolderBasename}", cloneName)
}

// workspace is where in the container the file expects the repository, or "" if it shows no sign of caring.
func (f *file) workspace() string {
	candidate := withCloneName(f.WorkspaceFolder)
	target := mountTarget.FindStringSubmatch(f.WorkspaceMount)
	mentions := fmt.Sprintln(f.WorkspaceFolder, f.OnCreateCommand, f.UpdateContentCommand, f.PostCreateCommand, f.ContainerEnv, f.RemoteEnv)
	usual := usualWorkspace.FindStringSubmatch(withCloneName(mentions))
	if target != nil && repositoryMount.MatchString(f.WorkspaceMount) {
		candidate = withCloneName(target[1])
	} else if usual != nil {
		candidate = usual[1]
	}
	if !path.IsAbs(candidate) || strings.Contains(candidate, "$") {
		return ""
	}
	return path.Clean(candidate)
}

// folderIn gives the folder of the repository in which create commands run, as a path in a container that has the repository at root.
func (f *file) folderIn(root string) string {
	own := f.workspace()
	folder := path.Clean(withCloneName(f.WorkspaceFolder))
	if own == "" || !tree.Within(folder, own) {
		return root
	}
	return path.Join(root, strings.TrimPrefix(folder, own))
}
