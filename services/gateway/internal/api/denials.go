package api

import (
	"fmt"
	"path"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

func operatorOnly(method string) error {
	const text = "%s is for the operator alone. Ask them, or use their token; `greenlight whoami` shows who you are now."
	return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, text, path.Base(method))
}

func lacksRole(caller access.Caller, method string) error {
	needed := rules[method]
	role := access.RoleName(needed.role)
	text := fmt.Sprintf("%s needs the role %s, which %s lacks.", path.Base(method), role, caller.Actor)
	if needed.orOwnRun && caller.Has(pb.Role_ROLE_SUBMITTER) {
		text += " A submitter may do this only to a run of their own."
	}
	if needed.role == pb.Role_ROLE_APPROVER {
		text += " Ask an approver, who finds what waits with `greenlight inbox`."
	}
	if caller.Credential == pb.Credential_CREDENTIAL_OIDC {
		text += " Your roles come from the identity provider; `greenlight whoami` shows them."
	} else {
		text += fmt.Sprintf(" An admin can give you the role with `greenlight token create %s --role %s`.", caller.Name, role)
	}
	return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, "%s", text)
}

func ownRun(id string) error {
	const text = "on this server nobody approves their own run. Ask another approver to read it with `greenlight show %s`."
	return refusal.New(pb.ErrorReason_ERROR_REASON_OWN_RUN, text, id)
}
