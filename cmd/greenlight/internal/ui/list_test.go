package ui

import (
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestAListLeavesRoomForTheTaskIn80Columns(t *testing.T) {
	now := time.Unix(1e9, 0)
	run := &pb.Run{
		Id:         "abcdefghijkl",
		State:      pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL,
		CreateTime: timestamppb.New(now.Add(-30 * time.Hour)),
		Submitter:  "annabel@example.com",
		Source:     &pb.Source{Origin: "https://git.example.com/team/the-long-shop-name.git"},
		Spec:       &pb.RunSpec{Task: "Round the totals down"},
	}
	line := ansi.Strip(columns(narrowRows([]*pb.Run{run}, 80, now))[1])
	assert.Equal(t, "abcdefghijkl  diff waits  30h  annabel@e…  the-long-sho…  Round the totals down", line)
}

func TestARepositoryIsNamedByTheEndOfItsOrigin(t *testing.T) {
	for origin, want := range map[string]string{"/a/shop/": "shop", "/a/shop/.git": "shop", "git@host:shop.git": "shop", "": "-"} {
		assert.Equal(t, want, repository(&pb.Run{Source: &pb.Source{Origin: origin}}), origin)
	}
}
