package option

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// ReadText reads a file as an editor saved it.
func ReadText(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	return []byte(prose.Decoded(string(content))), err
}

// ReadSecret names a missing file only if it has a path or an extension, as people give the secret itself by mistake.
func ReadSecret(name string) ([]byte, error) {
	content, err := ReadText(name)
	looksLikeFile := regexp.MustCompile(`^[./~]|^[\w/-]+\.\w{1,5}$`)
	if errors.Is(err, fs.ErrNotExist) && !looksLikeFile.MatchString(name) {
		return nil, fmt.Errorf("give the name of a file that holds the secret: %w", fs.ErrNotExist)
	}
	return content, err
}

// ReadToken reads a file that holds one secret word.
func ReadToken(name string) (string, error) {
	content, err := ReadSecret(name)
	token := strings.TrimSpace(string(content))
	isForbidden := func(r rune) bool { return r <= ' ' || r > '~' }
	if err == nil && (token == "" || strings.ContainsFunc(token, isForbidden)) {
		err = fmt.Errorf("%s must hold one token of ASCII letters, digits and punctuation, and nothing else", name)
	}
	return token, err
}
