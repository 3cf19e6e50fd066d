package follow

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// TellLowered names what the operator has not granted of a spec.
func TellLowered(a *app.App, asked *pb.RunSpec, run *pb.Run) {
	if got := run.GetSpec().GetAutoApprove(); got < asked.GetAutoApprove() {
		a.Stderr.Prose(ui.Yellow("The operator allows no more than --auto-approve " + option.AutoApprovals[got-1] + " for you."))
	}
	TellCaps(a, asked.GetLimits(), run)
}

// TellCaps names each limit that the operator has lowered from what was asked.
func TellCaps(a *app.App, asked *pb.Limits, run *pb.Run) {
	given := run.GetSpec().GetLimits().ProtoReflect()
	asked.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, wanted protoreflect.Value) bool {
		show := func(value protoreflect.Value) string {
			if field.Message() == nil {
				return value.String()
			}
			duration, _ := value.Message().Interface().(*durationpb.Duration)
			return duration.AsDuration().String()
		}
		got := show(given.Get(field))
		if got != show(wanted) && show(wanted) != "0s" {
			flag := strings.ReplaceAll(string(field.Name()), "_", "-")
			a.Stderr.Prose(ui.Yellow("The operator allows no more than --" + flag + " " + got + "."))
		}
		return true
	})
}
