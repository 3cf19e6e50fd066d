package guest

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOutputThatIsReadLateIsNotLost(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	_, err = writer.WriteString("the end")
	require.NoError(t, err)
	require.NoError(t, reader.SetReadDeadline(time.Unix(1, 0)))
	output, drained := &headAndTail{half: 100}, make(chan struct{})
	go output.drain(reader, drained)
	<-drained
	require.Equal(t, "the end", string(output.bytes()))
	_, err = writer.WriteString("from a server that was left running")
	require.NoError(t, err)
}
