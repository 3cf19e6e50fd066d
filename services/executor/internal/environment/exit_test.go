package environment

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

func TestOutputThatSetsATerminalsTitleCanBeSent(t *testing.T) {
	result := ResultOf("test", &guestv1.Exit{Output: []byte("\x1b]0;✓ 3\a\x1b[32mall passed\x1b[0m")})
	require.Contains(t, result.GetOutput(), "all passed")
	_, err := proto.Marshal(result)
	require.NoError(t, err)
}
