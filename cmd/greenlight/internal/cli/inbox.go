package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) inboxCommand() *cobra.Command { return &cobra.Command{Use: "inbox"} }
