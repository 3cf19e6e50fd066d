package environment

import (
	"bytes"
	"context"

	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// A Session is an open sandbox in which setup has run.
type Session struct {
	*sandbox.Box
	// ImageOfBase is the one prepared from the base, even if setup was then run again on the changes.
	ImageOfBase string

	inputs inputs
}

// SetupUsed reports whether setup read a file, or listed a folder.
func (s *Session) SetupUsed(name string) bool { return s.inputs.used(name) }

// SetupHosts are those that setup reached.
func (s *Session) SetupHosts() []string { return s.inputs.hosts }

// WithFixedRoot replaces the workspace's path, which test names can hold and which differs in each local sandbox.
func (s *Session) WithFixedRoot(text []byte) []byte {
	if s.Image != "" {
		return text
	}
	return bytes.ReplaceAll(text, []byte(s.Workspace), []byte(agent.Root))
}

// RestartServices starts the environment's services afresh, if it has any.
func (s *Session) RestartServices(ctx context.Context) error {
	if s.Services == nil {
		return nil
	}
	err := s.Services.Restart(ctx)
	if ended := s.Err(); ended != nil { // which would explain any failure of theirs
		return ended
	}
	return classify(err, "")
}
