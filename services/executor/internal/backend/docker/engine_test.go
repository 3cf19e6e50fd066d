package docker

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEngineThatWasGoneIsKnownByTheErrorAlone(t *testing.T) {
	api, err := client.NewClientWithOpts(client.WithHost("unix://" + filepath.Join(t.TempDir(), "gone")))
	require.NoError(t, err)
	_, err = api.ContainerAttach(t.Context(), "any", container.AttachOptions{})
	assert.True(t, couldNotConnect(err), err)
	err = api.ContainerStart(t.Context(), "any", container.StartOptions{})
	assert.True(t, couldNotConnect(err), err)
	assert.False(t, couldNotConnect(errors.New("no such image")))
}
