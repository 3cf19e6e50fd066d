package bus

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func chargeSubject(scope, tenant, size string) string {
	return "greenlight.blob." + scope + ".charge." + tenant + "." + size
}

// ChargeSource notes that a tenant stores an archive. The note is in the archive's scope, and so goes with it.
func (h Holds) ChargeSource(ctx context.Context, tenant string, archive *pb.Blob) error {
	subject := chargeSubject(archive.GetScope(), tenant, fmt.Sprint(archive.GetSize()))
	return h.client.putOnce(ctx, h.stream, subject, nil)
}

// SourceSizes gives the bytes of each archive that is charged to a tenant, by scope.
func (h Holds) SourceSizes(ctx context.Context, tenant string) (map[string]uint64, error) {
	subjects, err := h.client.Subjects(ctx, h.stream, chargeSubject("*", tenant, "*"))
	sizes := map[string]uint64{}
	for _, subject := range subjects {
		tokens := strings.Split(subject, ".")
		sizes[tokens[2]], _ = strconv.ParseUint(tokens[5], 10, 64)
	}
	return sizes, err
}
