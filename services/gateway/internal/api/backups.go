package api

import (
	"bufio"
	"context"
	"io"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// backupPartSize is how many bytes of a backup are gathered for one message.
const backupPartSize = 256 << 10

// Backups handles Backup.
type Backups struct {
	Store interface {
		Backup(context.Context, io.Writer) error
		BackupForOldClient(context.Context, io.Writer) error
	}
}

// Backup implements AdminService.
func (b Backups) Backup(request *pb.BackupRequest, stream pb.AdminService_BackupServer) error {
	send := partWriter(func(part []byte) error { return stream.Send(&pb.BackupResponse{Data: part}) })
	parts := bufio.NewWriterSize(send, backupPartSize)
	backup := b.Store.BackupForOldClient
	if request.GetAnyFormat() {
		backup = b.Store.Backup
	}
	if err := backup(stream.Context(), parts); err != nil {
		return err
	}
	return parts.Flush()
}
