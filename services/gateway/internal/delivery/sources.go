// Package delivery is the gateway's work with git: it takes in sources, turns change sets into trees and commits, and pushes them.
package delivery

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"

	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Sources takes in the code that runs start from, as an upload or from a git host.
type Sources struct {
	Remotes *Remotes
	Quotas  *quota.Keeper
	Holds   interface {
		Hold(ctx context.Context, archive *pb.Blob, holder string) error
		Release(ctx context.Context, archive *pb.Blob, holder string) error
	}
	Blobs interface {
		Has(context.Context, *pb.Blob) (bool, error)
		Store(context.Context, *pb.Blob, io.ReadSeeker) error
		ChargeSource(ctx context.Context, tenant string, archive *pb.Blob) error
	}
}

// Upload stores the archive that receive writes, and gives an id under which the tenant's runs can use it.
func (s Sources) Upload(ctx context.Context, tenant string, receive func(io.Writer) error) (id string, err error) {
	done, err := s.Quotas.AwaitTransfer(ctx, tenant)
	if err != nil {
		return "", err
	}
	defer done()
	holder := rand.Text()
	archive, err := s.store(ctx, tenant, holder, receive)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s-%d-%s", archive.GetSha256(), archive.GetSize(), holder), nil
}

// parseUpload reads an id whose form the field's rule has checked. It names the given tenant's copy, whoever made the id.
func parseUpload(tenant, id string) (archive *pb.Blob, holder string) {
	archive = new(pb.Blob)
	_, _ = fmt.Sscanf(id, "%64s-%d-%s", &archive.Sha256, &archive.Size, &holder)
	archive.Scope = bus.SourceScope(tenant, archive)
	return archive, holder
}

// UploadDigest is the part of an upload's id that stays the same when the same source is uploaded again.
func UploadDigest(id string) string {
	digest, _, _ := strings.Cut(id, "-")
	return digest
}

// HoldUpload gives the scope of a tenant's upload, once holder holds it.
func (s Sources) HoldUpload(ctx context.Context, tenant, upload, holder string) (scope string, err error) {
	held, err := s.FromUpload(ctx, &pb.Run{Id: holder, Tenant: tenant}, &pb.Upload{UploadId: upload})
	return held.GetArchive().GetScope(), err
}

// FromUpload holds an uploaded source for a new run.
func (s Sources) FromUpload(ctx context.Context, run *pb.Run, upload *pb.Upload) (*pb.Source, error) {
	archive, _ := parseUpload(run.GetTenant(), upload.GetUploadId())
	// Hold first: what is there after that stays.
	if err := s.Holds.Hold(ctx, archive, run.GetId()); err != nil {
		return nil, err
	}
	stored, err := s.Blobs.Has(ctx, archive)
	if err != nil {
		return nil, err
	}
	if !stored || archive.GetSize() == 0 {
		return nil, refusal.Invalidf("there is no source under that upload_id; upload it again")
	}
	return &pb.Source{Origin: upload.GetOrigin(), Archive: archive}, nil
}

// ReleaseUpload ends an upload's own hold on its source, once a run has one.
func (s Sources) ReleaseUpload(ctx context.Context, tenant, id string) {
	archive, holder := parseUpload(tenant, id)
	_ = s.Holds.Release(ctx, archive, holder) // or else its timer does
}

// FromRemote clones a remote, and stores it as a new run's source.
func (s Sources) FromRemote(ctx context.Context, run *pb.Run, remote *pb.Remote) (*pb.Source, error) {
	return s.FromRemoteSince(ctx, run, remote, "")
}

// FromRemoteSince is FromRemote with the history back to a commit, as in source.Options.
func (s Sources) FromRemoteSince(ctx context.Context, run *pb.Run, remote *pb.Remote, since string) (*pb.Source, error) {
	address, tenant := remote.GetUrl(), run.GetTenant()
	if !source.IsURL(address) {
		return nil, refusal.Invalidf("remote.url must be an https, http or ssh git URL; send a folder with `greenlight run --server`")
	}
	if err := source.CheckURL(address); err != nil {
		return nil, refusal.Invalid(err)
	}
	done, err := s.Remotes.awaitFetch(ctx, tenant, address)
	if err != nil {
		return nil, err
	}
	defer done()
	archive, err := s.store(ctx, tenant, run.GetId(), func(w io.Writer) error {
		err := s.Remotes.clone(ctx, tenant, remote, since, w)
		_, hasCode := status.FromError(err)
		if err == nil || hasCode || ctx.Err() != nil {
			return err
		}
		return refusal.Invalid(s.Remotes.Explain(err))
	})
	if err != nil {
		return nil, err
	}
	return &pb.Source{Origin: address, Archive: archive}, nil
}

// store checks and stores the source archive that fill writes. The caller has a turn, which bounds how many are on the disk.
func (s Sources) store(ctx context.Context, tenant, holder string, fill func(io.Writer) error) (*pb.Blob, error) {
	file, err := os.CreateTemp("", "greenlight-upload-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	bounded := &boundedWriter{to: file, check: s.Quotas.CheckUpload}
	err = fill(bounded)
	if bounded.tooLarge != nil { // git would tell only of a broken pipe
		return nil, bounded.tooLarge
	}
	if err != nil {
		return nil, err
	}
	opened, err := tree.OpenArchive(file.Name())
	if err != nil {
		return nil, refusal.Invalid(err)
	}
	opened.Close()
	archive, err := bus.Measure(file)
	if err != nil {
		return nil, err
	}
	archive.Scope = bus.SourceScope(tenant, archive)
	err = s.Quotas.AddSource(ctx, tenant, archive, func() error {
		if err := s.Holds.Hold(ctx, archive, holder); err != nil {
			return err
		}
		return s.Blobs.ChargeSource(ctx, tenant, archive)
	})
	if err != nil {
		return nil, err
	}
	return archive, s.Blobs.Store(ctx, archive, file)
}

// A boundedWriter fails once check refuses the size that it has reached.
type boundedWriter struct {
	to       io.Writer
	check    func(size uint64) error
	size     uint64
	tooLarge error
}

func (w *boundedWriter) Write(part []byte) (int, error) {
	w.size += uint64(len(part))
	w.tooLarge = w.check(w.size)
	if w.tooLarge != nil {
		return 0, w.tooLarge
	}
	return w.to.Write(part)
}
