package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/greenlight/greenlight/internal/runs"
)

const tokenName = "token"

// token is the one that the user gave, if any.
func (s *settings) token() (string, error) {
	if s.tokenFile != "" {
		return readToken(s.tokenFile)
	}
	return strings.TrimSpace(os.Getenv("GREENLIGHT_TOKEN")), nil
}

func readToken(name string) (string, error) {
	content, err := os.ReadFile(name)
	token := strings.TrimSpace(runs.Decoded(string(content)))
	if err == nil && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = fmt.Errorf("%s must hold one token of ASCII letters, digits and punctuation, and nothing else", name)
	}
	return token, err
}
