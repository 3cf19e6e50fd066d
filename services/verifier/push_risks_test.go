package verifier

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestWhatMayNotBePushedUnapproved(t *testing.T) {
	const runsInCI = "changes what CI runs with the repository's secrets"
	for _, c := range []struct{ path, content, risk string }{
		{"config.py", "-----BEGIN PRIVATE KEY", addsSecret},
		{"data.txt", strings.Repeat("a", maxScanned+1), addsUnread},
		{".github/workflows/ci.yml", "", runsInCI},
		{".gitea/workflows/ci.yml", "", runsInCI},
		{".gitlab-ci.yml", "", runsInCI},
		{"ci/deploy.gitlab-ci.yml", "", runsInCI},
		{"tools/setup/action.yaml", "", runsInCI},
		{".drone.yml", "", runsInCI},
		{"Jenkinsfile", "", runsInCI},
		{".github/ISSUE_TEMPLATE/bug.md", "", ""},
		{"deploy/app.yaml", "", ""},
		{"requirements.txt", "flask", ""},
	} {
		view := tree.NewView(&tree.Archive{}, []*pb.Change{{Path: c.path, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(c.content)}})
		e, err := newEvaluation(t.Context(), &pb.RunSpec{}, view)
		require.NoError(t, err)
		verdict := new(pb.Verdict)
		risks, err := e.risks(t.Context(), view, []*pb.FileStat{{Path: c.path, Created: true}}, verdict)
		require.NoError(t, err)
		assert.NotEmpty(t, risks, c.path)
		assert.Equal(t, c.risk, strings.TrimSuffix(strings.Join(verdict.GetPushRisks(), ""), ": "+c.path), c.path)
	}
}
