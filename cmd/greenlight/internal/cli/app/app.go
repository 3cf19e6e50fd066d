// Package app is what every command shares: the global flags, the two screens, the exit code and the way to a gateway.
package app

import (
	"os"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
)

// An App is one invocation.
type App struct {
	Settings
	Stdout, Stderr *ui.Screen
	// Code is the exit code. Unless it is set, an error gives ExitUsage.
	Code int
	// NeedsNoModel keeps the workers that this process hosts from calling one, even if it has an endpoint.
	NeedsNoModel bool
}

// New makes the App of this process.
func New() *App {
	return &App{Settings: Settings{Hosting: operator.New()}, Stdout: ui.NewScreen(os.Stdout), Stderr: ui.NewScreen(os.Stderr)}
}
