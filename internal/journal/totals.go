package journal

import (
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// totalsWith gives the journal's totals as they are once an entry is added.
func (j *Journal) totalsWith(entry *pb.Entry) *pb.Totals {
	if entry.GetTotals() != nil {
		return entry.GetTotals()
	}
	if entry.GetTold() != nil {
		return totalsWithTold(j.totals, entry)
	}
	var previous *pb.Entry
	if len(j.entries) > 0 {
		previous = j.entries[len(j.entries)-1]
	}
	stored := uint64(proto.Size(entry)) + bus.MessageOverhead + bus.NamedBytes(entry.GetResult())
	return &pb.Totals{
		Usage:       Sum(j.totals.GetUsage(), spentOn(entry, previous)),
		StoredBytes: j.totals.GetStoredBytes() + stored,
	}
}

// Totals are what the job has spent and stored. The caller must not change them.
func (j *Journal) Totals() *pb.Totals {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.totals
}
