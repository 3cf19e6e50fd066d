package store

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// addOrigins completes the runs of a page that an earlier release indexed, from their states. The table keeps
// what is read, so each costs one read in a gateway's life, and only if somebody lists it.
func (x *Index) addOrigins(ctx context.Context, t *table, page []*pb.Run) error {
	var ids []string
	for _, run := range page {
		if t.byID[run.GetId()].lacksOrigin {
			ids = append(ids, run.GetId())
		}
	}
	read := map[string]*listing{}
	if err := x.addFromStates(ctx, read, ids); err != nil {
		return err
	}
	for _, run := range page {
		listed, fresh := t.byID[run.GetId()], read[run.GetId()]
		listed.lacksOrigin = false
		if fresh == nil {
			continue
		}
		listed.short, listed.searchText = fresh.short, fresh.searchText
		if err := proto.Unmarshal(fresh.short, run); err != nil {
			return err
		}
	}
	return nil
}
