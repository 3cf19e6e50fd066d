// Package guestbin holds the guest programs that `make` built for each platform.
package guestbin

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
)

//go:embed built
var built embed.FS

var errNoGuests = errors.New("this greenlight can start no sandbox: `go install` and `go build` leave out the program that runs in one. " +
	"Take a release archive, or run `make install` in a clone of Greenlight's repository")

// Check says how to install Greenlight, if this build has no guest at all.
func Check() error {
	guests, _ := fs.Glob(built, "built/guest-*") // the pattern is well formed
	if len(guests) == 0 {
		return errNoGuests
	}
	return nil
}

// For returns the guest for a platform, named as Go names it.
func For(system, architecture string) ([]byte, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	program, err := built.ReadFile("built/guest-" + system + "-" + architecture)
	if err != nil {
		return nil, fmt.Errorf("this greenlight has no sandbox guest for %s/%s; "+
			"`make build` embeds those for linux/amd64, linux/arm64 and its own machine", system, architecture)
	}
	return program, nil
}
