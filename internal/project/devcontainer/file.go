package devcontainer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

const maxFileSize = 256 << 10

// A file is the properties of a devcontainer.json.
type file struct {
	Image string `json:"image"`
	Build struct {
		Dockerfile string            `json:"dockerfile"`
		Context    string            `json:"context"`
		Target     string            `json:"target"`
		Args       map[string]scalar `json:"args"`
		Options    any               `json:"options"`
		CacheFrom  any               `json:"cacheFrom"`
	} `json:"build"`
	// These two are the older spelling of Build's.
	Dockerfile string `json:"dockerFile"`
	Context    string `json:"context"`

	ContainerEnv map[string]scalar `json:"containerEnv"`
	RemoteEnv    map[string]scalar `json:"remoteEnv"`

	OnCreateCommand      any `json:"onCreateCommand"`
	UpdateContentCommand any `json:"updateContentCommand"`
	PostCreateCommand    any `json:"postCreateCommand"`

	WorkspaceMount  string `json:"workspaceMount"`
	WorkspaceFolder string `json:"workspaceFolder"`

	// all has every property, for those of which it matters only that they are there.
	all map[string]any
}

// A scalar is a variable's value. People write numbers and booleans without quotes, and null unsets it.
type scalar struct {
	text string
	null bool
}

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, &s.text)
	case '{', '[':
		return errors.New("the value of a variable or a build argument is a list or an object")
	case 'n':
		s.null = true
	default:
		s.text = string(data)
	}
	return nil
}

func parse(files *tree.View, name string) (*file, error) {
	saved, err := files.Read(name)
	switch {
	case err != nil:
		return nil, err
	case saved.GetMode() == pb.FileMode_FILE_MODE_LINK:
		return nil, errors.New("it is a symbolic link")
	case len(saved.GetContent()) > maxFileSize:
		return nil, fmt.Errorf("it is over the limit of %d KiB", maxFileSize>>10)
	}
	// The line break ends any comment on the last line.
	plain, err := hujson.Standardize([]byte(prose.Decoded(string(saved.GetContent())) + "\n"))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON with comments: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	f := new(file)
	if err := json.Unmarshal(plain, &f.all); err != nil {
		return nil, errors.New("it is not a JSON object")
	}
	err = json.Unmarshal(plain, f)
	if wrong, isWrong := errors.AsType[*json.UnmarshalTypeError](err); isWrong {
		return nil, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return f, err
}

func (f *file) has(property string) bool { return isSet(f.all[property]) }

// isSet reports whether a JSON value asks for anything.
func isSet(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	}
	return value != nil && value != false && value != ""
}

// unsupportedProperties change a container or run something, and a sandbox never takes them. Those for an editor go unsaid.
var unsupportedProperties = []string{
	"initializeCommand", "mounts", "workspaceMount", "privileged", "capAdd", "securityOpt", "runArgs",
	"containerUser", "remoteUser", "postStartCommand", "postAttachCommand", "appPort", "forwardPorts", "secrets", "hostRequirements",
}

// unsupported names what the file asks for of those, and its features.
func (f *file) unsupported() (names []string) {
	for _, property := range unsupportedProperties {
		if f.has(property) {
			names = append(names, property)
		}
	}
	if isSet(f.Build.Options) {
		names = append(names, "build.options")
	}
	if isSet(f.Build.CacheFrom) {
		names = append(names, "build.cacheFrom")
	}
	features, _ := f.all["features"].(map[string]any)
	for _, feature := range slices.Sorted(maps.Keys(features)) {
		names = append(names, "the feature "+feature[strings.LastIndex(feature, "/")+1:])
	}
	return names
}
