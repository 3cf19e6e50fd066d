package delivery

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// EnclosedChange gives the patch that came inside a source, as one does that may be too large for a request.
// patch is nil if none did, and head is nil if it stands for no commits.
func (c Committer) EnclosedChange(ctx context.Context, source *pb.Source) (patch []byte, head *pb.RangeHead, err error) {
	base, err := c.Sources.Open(ctx, source.GetArchive())
	if err != nil {
		return nil, nil, err
	}
	defer base.Close()
	file, err := base.Read(tree.PatchPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, refusal.Invalid(err)
	}
	if base.Has(tree.RangeHeadPath) {
		head, err = readRangeHead(base)
		if err != nil {
			return nil, nil, refusal.Invalidf("the source holds a range whose head cannot be read: %v", err)
		}
	}
	return file.GetContent(), head, nil
}

func readRangeHead(base *tree.Archive) (*pb.RangeHead, error) {
	file, err := base.Read(tree.RangeHeadPath)
	if err != nil {
		return nil, err
	}
	head := new(pb.RangeHead)
	if err := proto.Unmarshal(file.GetContent(), head); err != nil {
		return nil, err
	}
	return head, protovalidate.Validate(head)
}

var treeHeader = regexp.MustCompile(`^tree ([0-9a-f]{40}|[0-9a-f]{64})\n`)

// ReadRange takes the head's id and its tree from the commit itself, so that no caller can pair them falsely.
func ReadRange(head *pb.RangeHead) (*pb.CommitRange, error) {
	object := string(head.GetObject())
	header := treeHeader.FindStringSubmatch(object)
	if header == nil {
		return nil, refusal.Invalidf("range_head.object is no commit; give what `git cat-file commit` prints")
	}
	treeID := header[1]
	stored := fmt.Appendf(nil, "commit %d\x00%s", len(object), object)
	id := fmt.Sprintf("%x", sha256.Sum256(stored))
	if objectFormats[len(treeID)] == "sha1" {
		id = fmt.Sprintf("%x", sha1.Sum(stored))
	}
	_, message, _ := strings.Cut(object, "\n\n")
	subject, _, _ := strings.Cut(message, "\n")
	subject = fmt.Sprintf("%.200s", strings.ToValidUTF8(subject, "?"))
	return &pb.CommitRange{Head: id, HeadTree: treeID, Subject: subject, LeftOut: head.GetLeftOut()}, nil
}
