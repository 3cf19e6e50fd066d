package main

import (
	"fmt"
	"path/filepath"

	"github.com/greenlight/greenlight/internal/testbed"
)

// loadImages builds the stage's image and two for sandboxes, and gives them to the cluster with Greenlight's.
func loadImages(dir string) {
	mustRun("env", "CGO_ENABLED=0", "GOOS=linux", "go", "build", "-trimpath", "-o", filepath.Join(dir, "stage"), "./tests/k8s")
	mustRun("env", "CGO_ENABLED=0", "GOOS=linux", "GOWORK=off", "go", "build", "-C", "tools", "-trimpath", "-o", filepath.Join(dir, "grpcurl"),
		"github.com/fullstorydev/grpcurl/cmd/grpcurl")
	for suffix, dockerfile := range map[string]string{
		"-stage": fmt.Sprintf("FROM %s\nCOPY --from=%s /bin/busybox /\nCOPY stage grpcurl /usr/local/bin/\nENTRYPOINT [\"stage\", \"-stage\"]\n",
			*image, testbed.BareImage),
		"-bare": "FROM " + testbed.BareImage + "\n",
		"-user": "FROM " + testbed.BareImage + "\nUSER 1001\n",
	} {
		_, err := run(dockerfile, "docker", "build", "--tag", *image+suffix, "--file", "-", dir)
		must(err)
	}
	for _, suffix := range []string{"", "-stage", "-bare", "-user"} {
		mustRun("sh", "-c", *load+` "$1"`, "sh", *image+suffix)
	}
}
