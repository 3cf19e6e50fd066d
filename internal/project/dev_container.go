package project

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project/devcontainer"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// maxLeftOut is how many of the things that a devcontainer.json does not get are named.
const maxLeftOut = 30

// adoptDevContainer puts the environment of the repository's devcontainer.json, if it has one, in place of the detected one.
// given is what flags and greenlight.yaml have set, which names no image.
func adoptDevContainer(spec *pb.RunSpec, view *tree.View, given *pb.Environment) {
	names := devcontainer.Find(view)
	if len(names) == 0 {
		return
	}
	spec.DevContainer = &pb.DevContainer{Path: brief(names[0]), Fallback: spec.GetEnvironment()}
	environment, leftOut, err := readDevContainer(view, names, given, spec.GetEnvironment())
	if err != nil {
		runs.DropDevContainer(spec, err.Error())
		return
	}
	spec.Environment = environment
	for _, item := range leftOut[:min(len(leftOut), maxLeftOut)] {
		spec.DevContainer.LeftOut = append(spec.DevContainer.LeftOut, brief(item))
	}
	if more := len(leftOut) - maxLeftOut; more > 0 {
		spec.DevContainer.LeftOut = append(spec.DevContainer.LeftOut, fmt.Sprintf("%d more", more))
	}
}

func readDevContainer(view *tree.View, names []string, given, detected *pb.Environment) (*pb.Environment, []string, error) {
	if given.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		return nil, nil, errors.New("the local sandbox is no container")
	}
	if len(names) > 1 {
		return nil, nil, fmt.Errorf("the repository also has %s, and none is its default", prose.Some(names[1:]))
	}
	found, err := devcontainer.Read(view, names[0], given)
	if err != nil {
		return nil, nil, err
	}
	environment := new(pb.Environment)
	if found.Environment.GetSetup() == "" { // the file leaves it to people to install the project's dependencies
		environment.Setup, environment.Env = detected.GetSetup(), maps.Clone(detected.GetEnv())
	} else if given.GetSetup() != "" {
		found.LeftOut = append(found.LeftOut, "the create commands, as a setup was given")
	}
	proto.Merge(environment, found.Environment)
	proto.Merge(environment, given)
	if err := settlePaths(environment, view); err != nil {
		return nil, nil, err
	}
	return environment, found.LeftOut, protovalidate.Validate(environment)
}

func brief(text string) string { return strings.ToValidUTF8(fmt.Sprintf("%.200s", text), "?") }
