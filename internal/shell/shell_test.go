package shell_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/shell"
)

func TestAQuotedTextReachesAProgramAsItIs(t *testing.T) {
	for _, text := range []string{"", "a b", "it's", `"$HOME" \ *`, "two\nlines\t\x1b", "é\xff"} {
		output, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '[%s]' "+shell.Quote(text)+" "+shell.Word(text)).Output()
		require.NoError(t, err)
		require.Equal(t, "["+text+"]["+text+"]", string(output))
	}
}
