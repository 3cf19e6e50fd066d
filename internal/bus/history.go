package bus

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Each state of a run is whole, and some of its lists grow with every revision. To keep storage linear,
// the older items of such a list go into pages. A page is a blob that names the page before it, so a state
// names one blob for each list. Blobs are named by their content, so all later states share the same pages.
//
// A page is a Record that holds nothing but its items. Merging messages joins their lists, which gives the state back.

// pageSize is how many bytes of items close a page.
const pageSize = 4 << 10

// splitHistory gives a copy of a record without the items that fill pages, and each list's pages, oldest first.
func splitHistory(record *pb.Record) (rest *pb.Record, lists [][]*pb.Record) {
	rest = proto.CloneOf(record)
	lists = append(lists, paginate(&rest.Guidance, 0, func(items []string) *pb.Record {
		return &pb.Record{Guidance: items}
	}))
	if job := rest.GetJob(); job != nil {
		lists = append(lists, paginate(&job.Resumes, 0, func(items []string) *pb.Record {
			return &pb.Record{Job: &pb.Job{Resumes: items}}
		}))
	}
	if job := rest.GetPaused(); job != nil {
		lists = append(lists, paginate(&job.Resumes, 0, func(items []string) *pb.Record {
			return &pb.Record{Paused: &pb.Job{Resumes: items}}
		}))
	}
	run := rest.GetRun()
	if run == nil {
		return rest, lists
	}
	// The newest plan and its attempts still change. In a page, each change would leave a page behind.
	plans := paginate(&run.Plans, 1, func(items []*pb.Plan) *pb.Record {
		return &pb.Record{Run: &pb.Run{Plans: items}}
	})
	attempts := paginate(&run.Attempts, int(run.GetSpec().GetAttempts()), func(items []*pb.Attempt) *pb.Record {
		return &pb.Record{Run: &pb.Run{Attempts: items}}
	})
	decisions := paginate(&run.Decisions, 0, func(items []*pb.Decision) *pb.Record {
		return &pb.Record{Run: &pb.Run{Decisions: items}}
	})
	revisions := paginate(&run.Revisions, 0, func(items []*pb.Revision) *pb.Record {
		return &pb.Record{Run: &pb.Run{Revisions: items}}
	})
	messages := paginate(&run.Messages, 0, func(items []*pb.UserMessage) *pb.Record {
		return &pb.Record{Run: &pb.Run{Messages: items}}
	})
	return rest, append(lists, messages, plans, attempts, decisions, revisions)
}

// paginate takes full pages off the front of a list, and leaves at least its last keep items.
func paginate[T any](list *[]T, keep int, page func([]T) *pb.Record) (pages []*pb.Record) {
	items := *list
	start, size := 0, 0
	for i := range len(items) - keep {
		size += proto.Size(page(items[i : i+1]))
		if size >= pageSize {
			pages = append(pages, page(items[start:i+1]))
			start, size = i+1, 0
		}
	}
	*list = items[start:]
	return pages
}

// storeHistory stores the pages of a record. It returns what is left of the record, and the last page of each list.
func (b Blobs) storeHistory(ctx context.Context, scope string, record *pb.Record) (*pb.Record, []*pb.Blob, error) {
	rest, lists := splitHistory(record)
	var lastPages []*pb.Blob
	for _, pages := range lists {
		if len(pages) == 0 {
			continue
		}
		last, err := b.storePages(ctx, scope, pages)
		if err != nil {
			return nil, nil, fmt.Errorf("store a run's history: %w", err)
		}
		lastPages = append(lastPages, last)
	}
	return rest, lastPages, nil
}

// storePages links one list's pages, stores those that are new, and names the last.
func (b Blobs) storePages(ctx context.Context, scope string, pages []*pb.Record) (*pb.Blob, error) {
	encoder := proto.MarshalOptions{Deterministic: true}
	contents, blobs := make([][]byte, len(pages)), make([]*pb.Blob, len(pages))
	for i, page := range pages {
		items, err := encoder.Marshal(page)
		if err != nil {
			return nil, err
		}
		previous := blobs[max(0, i-1):i]
		contents[i], err = encoder.Marshal(&pb.Envelope{Body: &pb.Envelope_Inline{Inline: items}, Pages: previous})
		if err != nil {
			return nil, err
		}
		blobs[i] = nameOf(scope, contents[i])
	}
	// Pages are written in order, so the newest one that is there vouches for all before it.
	firstNew := len(pages)
	for ; firstNew > 0; firstNew-- {
		stored, err := b.Has(ctx, blobs[firstNew-1])
		if err != nil {
			return nil, err
		}
		if stored {
			break
		}
	}
	for _, content := range contents[firstNew:] {
		if _, err := b.PutBytes(ctx, scope, content); err != nil {
			return nil, err
		}
	}
	return blobs[len(blobs)-1], nil
}

// readPages gives the encoded messages of some pages and of all before them, joined in the order in which they merge.
func (b Blobs) readPages(ctx context.Context, pages []*pb.Blob) ([]byte, error) {
	var newestFirst [][]byte
	for unread := slices.Clone(pages); len(unread) > 0; {
		last := len(unread) - 1
		var page pb.Envelope
		if err := b.GetMessage(ctx, unread[last], &page); err != nil {
			return nil, err
		}
		newestFirst = append(newestFirst, page.GetInline())
		unread = append(unread[:last], page.GetPages()...)
	}
	slices.Reverse(newestFirst)
	return slices.Concat(newestFirst...), nil
}
