package live_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/live"
)

func TestWritesAreGatheredAndNoCharacterIsSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pieces := make(chan string, 10)
		buffer := live.NewBuffer(func(offset uint64, data []byte) { pieces <- fmt.Sprintf("%d %s", offset, data) })
		_, _ = io.WriteString(buffer, "one ")
		_, _ = io.WriteString(buffer, "two \xe2\x82")
		require.Equal(t, "0 one two ", <-pieces)
		_, _ = io.WriteString(buffer, "\xac")
		require.NoError(t, buffer.Close())
		require.Equal(t, "8 €", <-pieces)
		_, _ = io.WriteString(buffer, "late")
		require.NoError(t, buffer.Close())
		require.Empty(t, pieces)
	})
}

func TestAStuckReceiverMissesTextAndHoldsUpNoWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		offsets, resume := make(chan uint64), make(chan struct{})
		var last string
		buffer := live.NewBuffer(func(offset uint64, data []byte) {
			last = string(data)
			offsets <- offset
			<-resume
		})
		_, _ = io.WriteString(buffer, "a")
		require.Zero(t, <-offsets)
		_, _ = io.WriteString(buffer, strings.Repeat("b", 1<<20)+"end")
		close(resume)
		require.EqualValues(t, 1+1<<20+3-live.MaxPiece, <-offsets)
		require.Len(t, last, live.MaxPiece)
		require.True(t, strings.HasSuffix(last, "end"))
	})
}
