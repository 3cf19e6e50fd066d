package main

import (
	"fmt"
	"io/fs"
	"path/filepath"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// These parts measure how the store grows.

func stored() {
	repo := newRepo(100)
	for _, size := range []struct {
		calls  int
		target string
	}{{200, "1 MB"}, {2000, "Linear"}} {
		dir := newDir()
		s := serve("--data-dir", dir)
		upload := s.upload(repo)
		before := storeSize(dir)
		s.finish(upload, newJob(size.calls, cat))
		s.stop()
		row(fmt.Sprintf("Stored after %d calls", size.calls), size.target, "%.2f MB", storeSize(dir)-before)
	}
}

// revisions has a person replace a run's diff again and again.
func revisions() {
	const newFile = "--- /dev/null\n+++ b/new/note\n@@ -0,0 +1 @@\n+%d\n"
	dir := newDir()
	s := serve("--data-dir", dir)
	defer s.stop()
	upload := s.upload(newRepo(100))
	before := storeSize(dir)
	run := s.approve(s.plan(upload, newJob(2, cat)))
	for revision := 2; revision <= 50; revision++ {
		response := must(s.api.PatchRun(background, &pb.PatchRunRequest{
			RunId:   run.GetId(),
			Seen:    &pb.PatchRunRequest_ApprovalId{ApprovalId: run.GetApproval().GetId()},
			Patch:   fmt.Appendf(nil, newFile, revision),
			Replace: true,
		}))
		run = s.await(response.GetRun())
		if revision%25 == 0 {
			row(fmt.Sprintf("Stored after %d revisions", revision), "Linear", "%.2f MB", storeSize(dir)-before)
		}
	}
}

// storeSize is in megabytes.
func storeSize(dataDir string) float64 {
	var total int64
	check(filepath.Walk(filepath.Join(dataDir, "nats"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return nil
	}))
	return float64(total) / 1e6
}
