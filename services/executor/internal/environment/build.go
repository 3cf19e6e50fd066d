package environment

import (
	"archive/tar"
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// outsideDockerfile is the name, in a build's context, of a Dockerfile that is kept outside it.
const outsideDockerfile = ".greenlight.Dockerfile"

// build describes the build of the environment's Dockerfile, which goes out through egress.
func (f Factory) build(egress *Egress) sandbox.Build {
	dockerfile := f.Environment.GetDockerfile()
	return sandbox.Build{
		Key:        f.buildKey(),
		Dockerfile: f.nameInBuild(dockerfile),
		Text:       prose.Decoded(f.Files.Text(dockerfile)),
		Files:      f.buildContext,
		Ignore:     prose.Decoded(f.Files.Text(path.Join(f.Environment.GetBuild().GetContext(), ".dockerignore"))),
		Proxy:      egress,
	}
}

// nameInBuild gives the name that a file of the repository has in the build's context, or "" if it is not there.
func (f Factory) nameInBuild(name string) string {
	context := f.Environment.GetBuild().GetContext()
	if context == "" {
		return name
	}
	if inside, isInside := strings.CutPrefix(name, context+"/"); isInside {
		return inside
	}
	if name == f.Environment.GetDockerfile() {
		return outsideDockerfile
	}
	return ""
}

// buildKey differs whenever the build would.
func (f Factory) buildKey() string {
	options := f.Environment.GetBuild()
	if options == nil {
		return f.contextKey()
	}
	return fmt.Sprintf("%q %q %q %s", options.GetContext(), options.GetTarget(), sandbox.Variables(options.GetArgs()), f.contextKey())
}

// contextKey stands for the files of the build. A folder's is made from its own files, so other work does not build it again.
func (f Factory) contextKey() string {
	if f.Environment.GetBuild().GetContext() != "" {
		digest := sha256.New()
		err := f.buildContext(tar.NewWriter(digest), func(string) bool { return true })
		if err == nil { // the build will meet any error too, and report it
			return fmt.Sprintf("%x", digest.Sum(nil))
		}
	}
	return f.source() + f.changeDigest()
}

func (f Factory) buildContext(w *tar.Writer, keep func(string) bool) error {
	var base []*zip.File
	for _, file := range f.Files.Base.Entries() {
		name := f.nameInBuild(file.Name)
		if name != "" && f.Files.Change(file.Name) == nil && keep(name) {
			renamed := *file
			renamed.Name = name
			base = append(base, &renamed)
		}
	}
	var changes []*pb.Change
	for _, change := range f.Files.Changes() {
		name := f.nameInBuild(change.GetPath())
		if name != "" && keep(name) {
			changes = append(changes, &pb.Change{Path: name, Mode: change.GetMode(), Content: change.GetContent()})
		}
	}
	return errors.Join(workspace.AddBase(w, base, workspace.BaseTime), workspace.AddChanges(w, changes))
}
