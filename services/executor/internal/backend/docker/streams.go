package docker

import (
	"errors"
	"io"
	"strings"

	"github.com/docker/docker/api/types"
)

// streams are the standard input and output of an attached container.
type streams struct {
	*io.PipeReader
	attached types.HijackedResponse
	stderr   firstBytes
	ended    chan struct{}
}

func (s *streams) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }

func (s *streams) Close() error {
	s.attached.Close()
	return s.PipeReader.Close()
}

// startupError is what a guest that could not start said. The streams must be closed.
func (s *streams) startupError() error {
	<-s.ended
	if len(s.stderr) == 0 {
		return nil
	}
	return errors.New(strings.TrimSpace(string(s.stderr)))
}
