package kubernetes

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
)

func save(t *testing.T, layers *Layers, source string, keys ...string) (id string) {
	require.NoError(t, layers.save(keys, source, func(to io.Writer) error {
		_, err := io.WriteString(to, "ten bytes.")
		return err
	}))
	kept := layers.open(keys[0])
	require.NoError(t, kept.Close())
	return kept.id
}

func has(layers *Layers, key string) bool {
	_, err := os.Stat(filepath.Join(layers.Dir, keyPrefix+key))
	return err == nil
}

func age(t *testing.T, layers *Layers, id string, by time.Duration) {
	require.NoError(t, os.Chtimes(filepath.Join(layers.Dir, id, layerName), time.Time{}, time.Now().Add(-by)))
}

func TestALayerGoesWithItsLastSource(t *testing.T) {
	stored, down := map[string]bool{"first": true, "second": true}, error(nil)
	layers := &Layers{Dir: t.TempDir(), Stored: func(_ context.Context, source string) (bool, error) { return stored[source], down }}
	require.NoError(t, layers.hold(save(t, layers, "first", "key", "seed"), "second"))
	unheld := save(t, layers, "", "unheld")

	stored["first"] = false
	require.NoError(t, layers.sweep(t.Context()))
	require.True(t, has(layers, "key") && has(layers, "seed") && has(layers, "unheld"))

	stored["second"], down = false, errors.New("the store does not answer")
	require.ErrorIs(t, layers.sweep(t.Context()), down)
	require.True(t, has(layers, "key"))

	down = nil
	age(t, layers, unheld, backend.UnheldTime+time.Minute)
	for range 2 { // the second takes the keys
		require.NoError(t, layers.sweep(t.Context()))
	}
	left, err := os.ReadDir(layers.Dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestTheLayerThatWasUsedLongestAgoMakesRoom(t *testing.T) {
	layers := &Layers{Dir: t.TempDir(), MaxTotal: 25}
	age(t, layers, save(t, layers, "", "a"), time.Minute)
	age(t, layers, save(t, layers, "", "b"), time.Hour)
	save(t, layers, "", "c")
	require.Equal(t, []bool{true, false, true}, []bool{has(layers, "a"), has(layers, "b"), has(layers, "c")})
}

func TestALayerThatWasNotFinishedIsNotKept(t *testing.T) {
	layers, cut := &Layers{Dir: t.TempDir()}, errors.New("cut off")
	require.ErrorIs(t, layers.save([]string{"key"}, "", func(io.Writer) error { return cut }), cut)
	require.Nil(t, layers.open("key"))
}
