package environment

import (
	"testing"

	"github.com/stretchr/testify/require"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

func TestAForgedMemoNamesNoPathOutsideTheWorkspace(t *testing.T) {
	forged := &guestv1.Contents{Paths: [][]byte{[]byte("/etc/x"), []byte("../x"), []byte("a")}, Digests: make([][]byte, 3)}
	differing, before := diffContents(forged, nil)
	require.Equal(t, map[string]bool{"a": true}, differing)
	require.Equal(t, []string{"a"}, before)
}
