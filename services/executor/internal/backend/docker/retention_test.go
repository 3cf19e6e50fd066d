package docker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichTagsAreDue(t *testing.T) {
	const name, over, live, users = preparedName + ":abc", holdPrefix + "over", holdPrefix + "live", "mine:1"
	for _, c := range []struct {
		why       string
		tags, due []string
		stale     bool
		all       bool
	}{
		{why: "a held image stays at any age", tags: []string{name, live}, stale: true},
		{why: "another's hold keeps it", tags: []string{over, name, live}, due: []string{over}},
		{why: "the last hold takes it", tags: []string{over, name}, due: []string{name, over}, all: true},
		{why: "a new one waits for its hold", tags: []string{name}},
		{why: "an old one goes, but for a tag that a person gave", tags: []string{name, users}, stale: true, due: []string{name}, all: true},
	} {
		due, all := dueTags(c.tags, func(hold string) bool { return hold == over }, c.stale)
		assert.Equal(t, c.due, due, c.why)
		assert.Equal(t, c.all, all, c.why)
	}
}
