package docker

import (
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/stretchr/testify/assert"
)

func TestEvictionCountsWhatEachImageAddsOnce(t *testing.T) {
	all := []image.Summary{
		{ID: "sha256:base", Size: 1000, RepoTags: []string{"python:3"}},
		{ID: "sha256:step", ParentID: "sha256:base", Size: 1030, RepoTags: []string{"<none>:<none>"}},
		{ID: "sha256:new", ParentID: "sha256:step", Size: 1040, Created: 3, RepoTags: []string{"greenlight-prepared:new"}},
		{ID: "sha256:mid", ParentID: "step", Size: 1050, Created: 2, RepoTags: []string{"docker.io/library/greenlight-prepared:mid"}},
		{ID: "sha256:old", ParentID: "sha256:base", Size: 1005, Created: 1, RepoTags: []string{"greenlight-prepared:old", "mine:1"}},
	}
	assert.Empty(t, tagsPast(65, all))
	assert.Equal(t, []string{"greenlight-prepared:old"}, tagsPast(64, all))
	assert.Equal(t, []string{"greenlight-prepared:mid", "greenlight-prepared:old"}, tagsPast(59, all))
	assert.Len(t, tagsPast(1, all), 2, "the newest is about to be used")
}
