package delivery

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
)

func TestAPushBlamesTheGitHostOnlyForItsOwnFailures(t *testing.T) {
	b, origin := testbed.Bus(t), testbed.NewRepo(t, testbed.Files{"a": "a"})
	publisher := NewPublisher(NewRemotes(nil, policy.Policy{}, 0), tree.Cache{Dir: t.TempDir(), Bus: b}, b)
	for branch, stops := range map[string]bool{"main": true, "new": false} {
		err := publisher.push(t.Context(), &pb.Run{
			Branch: branch, Spec: &pb.RunSpec{Publish: &pb.Publish{Url: origin.Serve(nil)}},
			Delivery: &pb.Delivery{Commit: "another"}, Source: &pb.Source{Archive: &pb.Blob{Scope: "unreadable", Sha256: "now", Size: 1}},
		})
		require.Error(t, err)
		require.Equal(t, stops, queue.Stopped(t.Context(), err) != nil, err)
	}
}
