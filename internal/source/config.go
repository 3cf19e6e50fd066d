package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/greenlight/greenlight/internal/tree"
)

// ConfigName is the repository's configuration file.
const ConfigName = "greenlight.yaml"

// OtherConfigName is read as ConfigName is.
const OtherConfigName = "greenlight.yml"

// maxConfigRead is well past what settings may hold, so a file that is cut here is still refused for its size.
const maxConfigRead = 1 << 20

// nearConfigName matches the names under which people save settings that would not be read.
var nearConfigName = regexp.MustCompile(`(?i)^\.?green[-_]?light(\.config)?\.(ya?ml(\.txt)?|toml)$`)

// ReadConfig gives the name and the content of a checkout's settings. The name is empty if it has none.
func ReadConfig(dir string) (name string, content []byte, err error) {
	// Through a Root, so that a link in a fetched repository cannot lead to this machine's files.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", nil, err
	}
	defer root.Close()
	for _, candidate := range []string{OtherConfigName, ConfigName} {
		read, err := readConfigFile(root, candidate)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		if name != "" && !bytes.Equal(read, content) {
			return "", nil, fmt.Errorf("the repository has both %s and %s, and they differ; keep one", ConfigName, OtherConfigName)
		}
		name, content = candidate, read
	}
	if name == "" {
		return "", nil, checkMisnamedConfig(root)
	}
	return name, content, nil
}

func readConfigFile(root *os.Root, name string) ([]byte, error) {
	file, err := root.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		if _, linkErr := root.Readlink(name); linkErr == nil {
			return nil, fmt.Errorf("%s is a link to a file that is not there", name)
		}
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxConfigRead))
}

// checkMisnamedConfig keeps a run from going on without settings that were meant for it.
func checkMisnamedConfig(root *os.Root) error {
	for _, dir := range []string{".", ".github", ".config"} {
		entries, _ := fs.ReadDir(root.FS(), dir)
		for _, entry := range entries {
			if nearConfigName.MatchString(strings.TrimSpace(entry.Name())) {
				return fmt.Errorf("%q is not read; settings go in %s, at the repository's root, which may be empty",
					path.Join(dir, entry.Name()), ConfigName)
			}
		}
	}
	return nil
}

func (s *snapshot) stageConfig(context.Context) error {
	if s.settings != nil {
		return writeFile(s.staged(tree.ConfigPath), *s.settings)
	}
	name, config, err := ReadConfig(s.repo.Dir)
	if err != nil || name == "" {
		return err
	}
	return writeFile(s.staged(tree.ConfigPath), string(config))
}
