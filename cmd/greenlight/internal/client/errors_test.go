package client

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAMessageHasOnlyTheGatewaysWords(t *testing.T) {
	gone := status.Error(codes.NotFound, "the bundle is gone")
	away := status.Error(codes.Unavailable, "the store is away")

	require.Equal(t, "the bundle is gone", Message(gone))
	require.Equal(t, "cannot fetch: the bundle is gone", Message(fmt.Errorf("cannot fetch: %w", gone)))
	require.Equal(t, "the bundle is gone\nthe store is away", Message(errors.Join(gone, away)))
}
