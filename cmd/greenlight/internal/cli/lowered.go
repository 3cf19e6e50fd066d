package cli

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// tellLowered names what the operator has not granted of a spec.
func (a *app) tellLowered(asked *pb.RunSpec, run *pb.Run) {
	if got := run.GetSpec().GetAutoApprove(); got < asked.GetAutoApprove() {
		a.stderr.Prose(ui.Yellow("The operator allows no more than --auto-approve " + option.AutoApprovals[got-1] + " for you."))
	}
	a.tellCaps(asked.GetLimits(), run)
}

// tellCaps names each limit that the operator has lowered from what was asked.
func (a *app) tellCaps(asked *pb.Limits, run *pb.Run) {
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
			a.stderr.Prose(ui.Yellow("The operator allows no more than --" + flag + " " + got + "."))
		}
		return true
	})
}
