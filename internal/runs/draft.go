package runs

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// DraftTip is the newest commit that a run has made before approval, or "". Its next commit builds on that.
func DraftTip(run *pb.Run) string {
	commits := run.GetDraft().GetCommits()
	if len(commits) == 0 {
		return ""
	}
	return commits[len(commits)-1]
}
