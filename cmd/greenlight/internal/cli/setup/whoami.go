package setup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// WhoAmICommand makes `greenlight whoami`.
func WhoAmICommand(a *app.App) *cobra.Command {
	whoami := func(ctx context.Context, c *client.Client, _ []string) error {
		me, err := c.WhoAmI(ctx, new(pb.WhoAmIRequest))
		if status.Code(err) == codes.Unimplemented {
			return errors.New("the gateway is of a release that cannot say who you are; ask its operator to upgrade it")
		}
		if err != nil {
			return err
		}
		me.Server, err = serverName(a)
		if err != nil {
			return err
		}
		if a.JSON {
			return app.PrintJSON(me)
		}
		field := func(name, value string) { a.Stdout.Prose(ui.Faint(fmt.Sprintf("%-10s", name)) + prose.Line(value)) }
		field("name", me.GetName())
		field("tenant", me.GetTenant())
		field("roles", roles(me))
		field("known by", credential(me))
		field("server", me.GetServer())
		if me.GetNoSelfApproval() {
			field("note", "on this server nobody approves their own run")
		}
		return nil
	}
	return &cobra.Command{Use: "whoami", Short: "Say who the server takes you for", Args: cobra.NoArgs, RunE: a.WithClient(whoami)}
}

// serverName is the data folder if no server was given, as a socket has no address to show.
func serverName(a *app.App) (string, error) {
	if a.Server != "" {
		return a.Server, nil
	}
	return a.Folder()
}

func roles(me *pb.WhoAmIResponse) string {
	var names []string
	for _, role := range me.GetRoles() {
		names = append(names, runs.Word(role, "ROLE_"))
	}
	switch {
	case me.GetOperator():
		return "all, in every tenant"
	case len(names) == 0:
		return "none; ask whoever runs the identity provider for one"
	}
	return strings.Join(names, ", ")
}

func credential(me *pb.WhoAmIResponse) string {
	text := map[pb.Credential]string{
		pb.Credential_CREDENTIAL_SOCKET:         "access to the data folder's socket",
		pb.Credential_CREDENTIAL_OPERATOR_TOKEN: "the operator's token",
		pb.Credential_CREDENTIAL_TOKEN:          "the token " + me.GetTokenId(),
		pb.Credential_CREDENTIAL_OIDC:           "an OIDC token",
	}[me.GetCredential()]
	if me.GetExpireTime() != nil {
		text += ", until " + me.GetExpireTime().AsTime().Local().Format("Jan _2 2006 15:04")
	}
	if me.GetOperator() {
		text += "; decisions are recorded as " + me.GetActor()
	}
	return text
}
