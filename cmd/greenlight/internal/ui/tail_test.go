package ui

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestATailShowsTheLastLinesAsText(t *testing.T) {
	const command = pb.OutputSource_OUTPUT_SOURCE_COMMAND
	var shown tail
	shown.add(&pb.Output{Source: command, Text: "one\r\n\x1b[31mtw"})
	shown.add(&pb.Output{Source: command, Offset: 12, Text: "o\x1b[0m\n\n10%\r90%\r\nbell\b\u202e"})
	require.Equal(t, []string{"two", "90%", `bell\b\u202e`}, shown.lines(3, 80))

	shown.add(&pb.Output{Source: command, Offset: 9000, Text: "after a gap"})
	require.Equal(t, []string{"after a gap"}, shown.lines(3, 80))

	shown.add(&pb.Output{Source: pb.OutputSource_OUTPUT_SOURCE_MODEL, Text: "Some words to fold."})
	require.Equal(t, []string{"Some words", "to fold."}, shown.lines(3, 10))
}
