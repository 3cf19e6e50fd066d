package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASearchByLabelDecodesFewOtherRuns(t *testing.T) {
	var decoded int
	for i := range 110_000 {
		own := labelFilterOf(map[string]string{"batch": fmt.Sprint(i), "batch.task": fmt.Sprint(i), "batch.digest": fmt.Sprint(i)})
		require.True(t, own.mayHold(labelFilterOf(map[string]string{"batch": fmt.Sprint(i)})))
		if own.mayHold(labelFilterOf(map[string]string{"batch": fmt.Sprint("other ", i)})) {
			decoded++
		}
	}
	require.Less(t, decoded, 500)
}
