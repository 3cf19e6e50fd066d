package follow

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// TellLowered names what the operator has not granted of a spec.
func TellLowered(a *app.App, asked *pb.RunSpec, run *pb.Run) {
	granted := run.GetSpec().GetAutoApprove()
	if granted < asked.GetAutoApprove() {
		a.Stderr.Warn("The operator allows no more than --auto-approve " + runs.Word(granted, "AUTO_APPROVE_") + " for you.")
	}
	TellCaps(a, asked.GetLimits(), run)
}

// TellCaps names each limit that the operator has lowered from what was asked. A limit's flag is named as its field is.
func TellCaps(a *app.App, asked *pb.Limits, run *pb.Run) {
	limits := run.GetSpec().GetLimits().ProtoReflect()
	for field, value := range asked.ProtoReflect().Range {
		wanted := limitText(value)
		granted := limitText(limits.Get(field))
		if wanted != granted && wanted != "0s" { // a duration that was not asked for is there, as zero
			flag := strings.ReplaceAll(string(field.Name()), "_", "-")
			a.Stderr.Warn("The operator allows no more than --" + flag + " " + granted + ".")
		}
	}
}

// limitText is a number or a duration, as its flag takes it.
func limitText(value protoreflect.Value) string {
	message, isMessage := value.Interface().(protoreflect.Message)
	if !isMessage {
		return value.String()
	}
	duration, _ := message.Interface().(*durationpb.Duration)
	return duration.AsDuration().String()
}
