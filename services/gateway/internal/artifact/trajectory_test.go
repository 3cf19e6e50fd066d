package artifact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestATrajectoryNamesRolesAndAttempts(t *testing.T) {
	for _, c := range []struct{ job, stored, want string }{
		{"4-execute", `{"reply": {"text": "old", "extra": "e30="}}`, `{"job":"4-execute","role":"executor","reply":{"text":"old"}}`},
		{"7-execute-2", `{"claim": {"worker": "host/1"}}`, `{"job":"7-execute-2","role":"executor","attempt":2,"work":"WORK_STARTED"}`},
		{"7-execute-2", `{"release": {"parked": true}}`, `{"job":"7-execute-2","role":"executor","attempt":2,"work":"WORK_PARKED"}`},
		{"8-check-1", `{"cancel": {}}`, `{"job":"8-check-1","attempt":1,"work":"WORK_CANCELLED"}`},
	} {
		entry, line := new(pb.Entry), new(strings.Builder)
		require.NoError(t, protojson.Unmarshal([]byte(c.stored), entry))
		require.NoError(t, writeLine(line, ofEntry(c.job, entry)))
		require.Equal(t, c.want+"\n", line.String())
	}
}

func TestATrajectoryIsSafeInATerminalAndLosesNothing(t *testing.T) {
	const text = "é\n\x1b\x7f\u009b\u2028\u202e\U000e0041"
	line, read := new(strings.Builder), new(pb.TrajectoryEntry)
	require.NoError(t, writeLine(line, &pb.TrajectoryEntry{Event: &pb.TrajectoryEntry_Note{Note: text}}))
	require.Equal(t, `{"note":"é\n\u001b\u007f\u009b\u2028\u202e\udb40\udc41"}`+"\n", line.String())
	require.NoError(t, protojson.Unmarshal([]byte(line.String()), read))
	require.Equal(t, text, read.GetNote())
}
