package runs

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// maxUnused bounds the reason, which may end in the output of a command.
const maxUnused = 2000

// DropDevContainer gives a spec the environment that it would have had with no devcontainer.json. It must have a fallback.
func DropDevContainer(spec *pb.RunSpec, why string) {
	file := spec.GetDevContainer()
	spec.Environment = file.GetFallback()
	why = strings.ToValidUTF8(fmt.Sprintf("%.*s", maxUnused, why), "?")
	spec.DevContainer = &pb.DevContainer{Path: file.GetPath(), Unused: why}
}

// DescribeDevContainer says in one line what a run makes of the repository's devcontainer.json, or gives "".
func DescribeDevContainer(spec *pb.RunSpec) string {
	file := spec.GetDevContainer()
	switch {
	case file == nil:
		return ""
	case file.GetUnused() != "":
		return file.GetPath() + " is not used: " + file.GetUnused()
	case len(file.GetLeftOut()) > 0:
		return file.GetPath() + ", without " + strings.Join(file.GetLeftOut(), ", ")
	}
	return file.GetPath()
}
