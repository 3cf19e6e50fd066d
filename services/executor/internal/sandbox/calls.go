package sandbox

import (
	"archive/tar"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// Read gets a file. One over tree.MaxFileSize comes with its size and no content.
func (b *Box) Read(ctx context.Context, path string, follow bool) (*guestv1.File, error) {
	call := &guestv1.Read{Path: []byte(path), MaxSize: tree.MaxFileSize, Follow: follow}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Read{Read: call}}, nil)
	return response.GetFile(), err
}

// Unpack removes paths, then writes the files that fill puts in an archive.
func (b *Box) Unpack(ctx context.Context, remove []string, fill func(*tar.Writer) error) error {
	call := &guestv1.Unpack{Remove: asBytes(remove)}
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Unpack{Unpack: call}}, fill)
	return err
}

// Scan reports what changed in the watched folders, or starts watching more. See guestv1.Scan.
func (b *Box) Scan(ctx context.Context, add []string, quiet bool) ([]*guestv1.Entry, error) {
	if b.lostCommand.Load() { // its result has said that its changes are lost
		return nil, nil
	}
	call := &guestv1.Scan{Add: asBytes(add), Quiet: quiet}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Scan{Scan: call}}, nil)
	return withinWorkspace(response.GetEntries()), err
}

// withinWorkspace drops the entries whose paths a guest has made up to lead elsewhere.
func withinWorkspace(entries []*guestv1.Entry) []*guestv1.Entry {
	return slices.DeleteFunc(entries, func(entry *guestv1.Entry) bool {
		name := string(entry.GetPath())
		rootUnreadable := name == "." && entry.GetKind() == guestv1.Kind_KIND_UNREADABLE
		return !tree.IsLocal(name) && !rootUnreadable
	})
}

// Settle fixes the environment of later commands. See guestv1.Settle.
func (b *Box) Settle(ctx context.Context) error {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Settle{Settle: &guestv1.Settle{}}}, nil)
	return err
}

// Remember keeps a message in the sandbox, and in those made from its image.
func (b *Box) Remember(ctx context.Context, m proto.Message) error {
	content, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	_, err = b.memo(ctx, m, content)
	return err
}

// Recall reads the message of m's type that was remembered, if any was.
func (b *Box) Recall(ctx context.Context, m proto.Message) error {
	response, err := b.memo(ctx, m, nil)
	if err != nil {
		return err
	}
	return decode(response.GetFile().GetContent(), m)
}

func (b *Box) memo(ctx context.Context, m proto.Message, content []byte) (*guestv1.Response, error) {
	call := &guestv1.Memo{Name: string(proto.MessageName(m).Name()), Content: content}
	return b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Memo{Memo: call}}, nil)
}

// BeginTrace begins to note what is read in the watched folders. See guestv1.Trace.
func (b *Box) BeginTrace(ctx context.Context) error {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Trace{Trace: &guestv1.Trace{Begin: true}}}, nil)
	return err
}

// EndTrace reports what was read since BeginTrace.
func (b *Box) EndTrace(ctx context.Context) ([]*guestv1.Entry, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Trace{Trace: &guestv1.Trace{}}}, nil)
	return response.GetEntries(), err
}

// Find names a newly written file that holds one of the texts, or gives "".
func (b *Box) Find(ctx context.Context, texts []string) (string, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Find{Find: &guestv1.Find{Texts: texts}}}, nil)
	if len(response.GetEntries()) == 0 {
		return "", err
	}
	return string(response.GetEntries()[0].GetPath()), nil
}

// BeginReports begins to gather test reports, of at most maxSize bytes. It puts some files in an empty folder, and returns that.
// See guestv1.Collect.
func (b *Box) BeginReports(ctx context.Context, files map[string][]byte, maxSize int64) (dir string, err error) {
	call := &guestv1.Collect{Files: files, MaxSize: maxSize}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Collect{Collect: call}}, nil)
	return string(response.GetFile().GetContent()), err
}

// EndReports gives the reports since BeginReports. If they are too large, it gives only their size.
func (b *Box) EndReports(ctx context.Context) (*guestv1.File, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Collect{Collect: &guestv1.Collect{}}}, nil)
	return response.GetFile(), err
}

// Listens reports whether a port of the sandbox's loopback accepts connections.
func (b *Box) Listens(ctx context.Context, port uint32) bool {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Dial{Dial: &guestv1.Dial{Port: port}}}, nil)
	return err == nil
}

func asBytes(paths []string) [][]byte {
	all := make([][]byte, len(paths))
	for i, path := range paths {
		all[i] = []byte(path)
	}
	return all
}

// Ports lists those on which anything in the sandbox's network listens.
func (b *Box) Ports(ctx context.Context) ([]uint32, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Ports{Ports: &guestv1.Ports{}}}, nil)
	return response.GetPorts(), err
}
