package start

import (
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// gateFlags say which gates open by themselves.
type gateFlags struct {
	word string
	yes  bool
}

func (g *gateFlags) add(flags *pflag.FlagSet) {
	flags.Var(option.Choice(&g.word, option.AutoApprovals...), "auto-approve",
		"the gates that open by themselves; safe is plans, and verified diffs with no risk")
	flags.BoolVarP(&g.yes, "yes", "y", false, "the same as --auto-approve safe")
}

// read lets --auto-approve beat --yes, unless only --yes was typed and the other came from a variable.
func (g *gateFlags) read(flags *pflag.FlagSet) pb.AutoApprove {
	onlyYesTyped := option.Typed(flags, "yes") && !option.Typed(flags, "auto-approve")
	if g.yes && (g.word == "" || onlyYesTyped) {
		return pb.AutoApprove_AUTO_APPROVE_SAFE
	}
	return option.AutoApprove(g.word)
}
