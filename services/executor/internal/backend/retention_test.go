package backend_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor/internal/backend/docker"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func TestAPreparedImageGoesWithTheLastRunOfAnyInstallation(t *testing.T) {
	ctx, scope := t.Context(), bus.SourceScope("tenant", &pb.Blob{Sha256: rand.Text()})
	spec := sandbox.Spec{
		Run: "test", Source: scope, Key: scope, Environment: &pb.Environment{Image: testbed.BareImage},
		Progress: func(string, bool) {}, Prepare: func(context.Context, *sandbox.Box) error { return nil },
	}
	install := func() (*docker.Engine, *bus.Bus, *sandbox.Box) {
		e, store := engine(t), testbed.Bus(t)
		e.Retention = docker.Retention{Folder: t.TempDir(), Stored: store.Held}
		require.NoError(t, store.Hold(ctx, scope, "run"))
		box, err := e.Open(ctx, spec)
		require.NoError(t, err)
		t.Cleanup(box.Close)
		return e, store, box
	}
	first, firstStore, firstBox := install()
	second, secondStore, box := install()
	require.Equal(t, firstBox.Image, box.Image)
	firstBox.Close()
	survives := func(e *docker.Engine) bool {
		require.NoError(t, e.Sweep(ctx))
		return exec.CommandContext(ctx, "docker", "image", "inspect", box.Image).Run() == nil
	}

	require.NoError(t, firstStore.Release(ctx, scope, "run"))
	require.True(t, survives(first), "the other installation holds it")
	require.True(t, survives(second), "its run is stored")
	require.NoError(t, secondStore.Release(ctx, scope, "run"))
	require.True(t, survives(second), "a container runs on it")
	box.Close()

	down := errors.New("the store does not answer")
	second.Retention.Stored = func(context.Context, string) (bool, error) { return false, down }
	require.ErrorIs(t, second.Sweep(ctx), down)
	require.NoError(t, exec.CommandContext(ctx, "docker", "image", "inspect", box.Image).Run())
	second.Retention.Stored = secondStore.Held
	require.False(t, survives(second))
}
