// Package guestbin holds the guest programs that `make` built for each platform.
package guestbin

import (
	"embed"
	"fmt"
)

//go:embed built
var built embed.FS

// For returns the guest for a platform, named as Go names it.
func For(system, architecture string) ([]byte, error) {
	program, err := built.ReadFile("built/guest-" + system + "-" + architecture)
	if err != nil {
		return nil, fmt.Errorf("this greenlight has no sandbox guest for %s/%s; "+
			"`make build` embeds those for linux/amd64, linux/arm64 and its own machine", system, architecture)
	}
	return program, nil
}
