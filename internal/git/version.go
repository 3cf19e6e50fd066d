package git

import (
	"context"
	"fmt"
)

// Version says which git is installed, and fails if it is too old.
func Version(ctx context.Context) (string, error) {
	version, err := Repo{}.Run(ctx, "version")
	if IsOlder(version, 2, 32) {
		return version, fmt.Errorf("%s is too old; Greenlight needs 2.32 or later", version)
	}
	return version, err
}

// IsOlder reports whether what Version gave is known to come before a release.
func IsOlder(version string, major, minor int) bool {
	var hasMajor, hasMinor int
	_, err := fmt.Sscanf(version, "git version %d.%d", &hasMajor, &hasMinor)
	return err == nil && (hasMajor < major || hasMajor == major && hasMinor < minor)
}
