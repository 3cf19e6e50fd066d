package devcontainer

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

const defaultWorkspace = "/workspace"

var (
	// reference is ${KIND}, ${KIND:NAME} or ${KIND:NAME:DEFAULT}.
	reference    = regexp.MustCompile(`\$\{(\w+)(?::([^:}]*)(:[^}]*)?)?\}`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)
)

// variables fills in the references of one file.
type variables struct {
	// workspace is where the repository is in the container. It stays "" while nothing depends on that.
	workspace string
	// folder is where create commands run: there, or below.
	folder string
	// hostValues are those that the file wanted of the user's machine, and did not get.
	hostValues map[string]bool
}

func (v *variables) root() string { return cmp.Or(v.workspace, defaultWorkspace) }

// A lookup gives the value of ${containerEnv:NAME}, or of ${containerEnv:NAME:DEFAULT} if hasDefault is set.
type lookup func(name, fallback string, hasDefault bool) (value string, known bool)

// expand fills in a text. What cannot be known is left blank, and reported. inContainer may be nil.
func (v *variables) expand(text string, inContainer lookup) (expanded string, known bool) {
	known = true
	expanded = reference.ReplaceAllStringFunc(text, func(whole string) string {
		value, isKnown := v.valueOf(whole, inContainer)
		known = known && isKnown
		return value
	})
	return expanded, known
}

func (v *variables) valueOf(whole string, inContainer lookup) (value string, known bool) {
	parts := reference.FindStringSubmatch(whole)
	kind, name := parts[1], parts[2]
	fallback, hasDefault := strings.CutPrefix(parts[3], ":")
	switch kind {
	case "localEnv", "env":
		v.hostValues["$"+name] = true
		return fallback, hasDefault
	case "localWorkspaceFolder":
		v.hostValues["path of the repository"] = true
		return "", false
	case "containerEnv":
		if inContainer == nil {
			return fallback, hasDefault
		}
		return inContainer(name, fallback, hasDefault)
	case "containerWorkspaceFolder":
		v.workspace = v.root()
		return v.folder, true
	case "containerWorkspaceFolderBasename":
		return path.Base(v.folder), true
	case "localWorkspaceFolderBasename":
		return cloneName, true
	case "devcontainerId":
		return "greenlight", true
	}
	return whole, true // it is the shell's
}

// environment lays remoteEnv over containerEnv. It also names the variables that it could not set.
func (v *variables) environment(container, remote map[string]scalar) (env map[string]string, unset []string) {
	env = map[string]string{}
	for _, layer := range []map[string]scalar{container, remote} {
		below := maps.Clone(env)
		for name, given := range layer {
			value, known := v.expand(given.text, lookupFor(name, below))
			switch {
			case given.null:
				delete(env, name)
			case known && variableName.MatchString(name):
				env[name] = value
			default:
				unset = append(unset, name)
			}
		}
	}
	slices.Sort(unset)
	return env, slices.Compact(unset)
}

// lookupFor serves the value of one variable. Of the image's own variables, a sandbox can fill in only the one that is being set.
func lookupFor(own string, below map[string]string) lookup {
	return func(name, fallback string, hasDefault bool) (string, bool) {
		if value, isSet := below[name]; isSet && (name == own || !strings.Contains(value, "$")) {
			return value, true
		}
		if name == own {
			return "${" + name + "}", true
		}
		return fallback, hasDefault
	}
}
