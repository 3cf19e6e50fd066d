package artifact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestATrajectoryNamesRolesAndAttempts(t *testing.T) {
	alone := &pb.Job{Id: "a", Kind: pb.JobKind_JOB_KIND_EXECUTE}
	second := &pb.Job{Id: "b", Kind: pb.JobKind_JOB_KIND_EXECUTE, Attempt: 2}
	check := &pb.Job{Id: "c", Kind: pb.JobKind_JOB_KIND_CHECK, Attempt: 1}
	for _, c := range []struct {
		job          *pb.Job
		stored, want string
	}{
		{alone, `{"reply": {"text": "old", "extra": "e30="}}`, `{"job":"a","role":"executor","jobKind":"execute","reply":{"text":"old"}}`},
		{second, `{"claim": {"worker": "host/1"}}`, `{"job":"b","role":"executor","attempt":2,"jobKind":"execute","work":"WORK_STARTED"}`},
		{second, `{"release": {"parked": true}}`, `{"job":"b","role":"executor","attempt":2,"jobKind":"execute","work":"WORK_PARKED"}`},
		{check, `{"cancel": {}}`, `{"job":"c","attempt":1,"jobKind":"check","work":"WORK_CANCELLED"}`},
	} {
		entry, line := new(pb.Entry), new(strings.Builder)
		require.NoError(t, protojson.Unmarshal([]byte(c.stored), entry))
		entry.Job = c.job
		require.NoError(t, writeLine(line, ofEntry(entry)))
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
