package delivery

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHistoryKnowsWhereItIsCutOff(t *testing.T) {
	h := History{
		Tip:     "merge",
		parents: map[string][]string{"merge": {"work", "main"}, "work": {"head"}, "head": nil, "main": nil},
		shallow: []string{"head"},
	}
	require.True(t, h.Contains("merge", "other", "head"))
	require.False(t, h.Contains("main", "head"))
	require.False(t, h.Contains("other", "other"))
	require.True(t, h.CompleteSince("head"))
	require.False(t, h.CompleteSince("other"))
	require.False(t, h.CompleteSince(""))
	h.shallow = append(h.shallow, "main")
	require.False(t, h.CompleteSince("head"), "a bundle would lack the older commits of main")
}
