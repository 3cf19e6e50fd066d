package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// CheckBranch refuses a name that git would not take for a branch.
func CheckBranch(ctx context.Context, name string) error {
	_, err := Repo{}.Run(ctx, "check-ref-format", "refs/heads/"+name)
	if errors.Is(err, ErrNotInstalled) {
		return err
	}
	if err != nil || strings.HasPrefix(name, "-") || name == "HEAD" {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	return nil
}

// IsObjectID reports whether text is an object's full id, in either of git's hashes.
func IsObjectID(text string) bool {
	const sha1Digits, sha256Digits = 40, 64
	return (len(text) == sha1Digits || len(text) == sha256Digits) && strings.Trim(text, "0123456789abcdef") == ""
}
