package api

import (
	"strings"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A rule says who may make a call. The zero rule, which every call that is not listed has, is for the operator alone.
type rule struct {
	role pb.Role
	// anyone who has shown who they are may make it, even with no role.
	anyone bool
	// orOwnRun lets a submitter make it too, on their own run.
	orOwnRun bool
	// approves marks a call that --no-self-approval keeps from the run's own submitter.
	approves bool
	// unmetered calls are taken even from a tenant that is over its rate.
	unmetered bool
	// signsIn lets a page make it in nobody's name, as the request itself proves who is there.
	signsIn bool
}

var rules = map[string]rule{
	pb.RunService_GetRun_FullMethodName:           {role: pb.Role_ROLE_VIEWER},
	pb.RunService_WhoAmI_FullMethodName:           {role: pb.Role_ROLE_VIEWER, anyone: true},
	pb.RunService_WatchInbox_FullMethodName:       {role: pb.Role_ROLE_VIEWER},
	pb.RunService_ListRuns_FullMethodName:         {role: pb.Role_ROLE_VIEWER},
	pb.RunService_WatchRun_FullMethodName:         {role: pb.Role_ROLE_VIEWER},
	pb.RunService_DownloadArtifact_FullMethodName: {role: pb.Role_ROLE_VIEWER},
	pb.RunService_GetEvidenceKey_FullMethodName:   {role: pb.Role_ROLE_VIEWER},
	pb.RunService_ForkRun_FullMethodName:          {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_FollowUpRun_FullMethodName:      {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_GetDrift_FullMethodName:         {role: pb.Role_ROLE_VIEWER},
	pb.RunService_RefreshRun_FullMethodName:       {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_UploadSource_FullMethodName:     {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_CreateRun_FullMethodName:        {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_Approve_FullMethodName:          {role: pb.Role_ROLE_APPROVER, approves: true},
	pb.RunService_Revise_FullMethodName:           {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_PatchRun_FullMethodName:         {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_RestoreRevision_FullMethodName:  {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_GetFile_FullMethodName:          {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_Reject_FullMethodName:           {role: pb.Role_ROLE_APPROVER},
	pb.RunService_TellRun_FullMethodName:          {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_CancelRun_FullMethodName:        {role: pb.Role_ROLE_APPROVER, orOwnRun: true},
	pb.RunService_ContinueRun_FullMethodName:      {role: pb.Role_ROLE_APPROVER, orOwnRun: true},

	pb.BatchService_GetBatch_FullMethodName:     {role: pb.Role_ROLE_VIEWER},
	pb.BatchService_ListBatches_FullMethodName:  {role: pb.Role_ROLE_VIEWER},
	pb.BatchService_WatchBatch_FullMethodName:   {role: pb.Role_ROLE_VIEWER},
	pb.BatchService_UploadSource_FullMethodName: {role: pb.Role_ROLE_SUBMITTER},
	pb.BatchService_SubmitBatch_FullMethodName:  {role: pb.Role_ROLE_SUBMITTER},
	// A batch that takes all its tenant's calls can still be stopped.
	pb.BatchService_StopBatch_FullMethodName: {role: pb.Role_ROLE_APPROVER, orOwnRun: true, unmetered: true},

	pb.AdminService_CreateToken_FullMethodName: {role: pb.Role_ROLE_ADMIN},
	pb.AdminService_ListTokens_FullMethodName:  {role: pb.Role_ROLE_ADMIN},
	pb.AdminService_RevokeToken_FullMethodName: {role: pb.Role_ROLE_ADMIN, unmetered: true}, // a token that floods can still be ended

	sessionv1.SessionService_GetPage_FullMethodName:      {role: pb.Role_ROLE_VIEWER},
	sessionv1.SessionService_CreateLink_FullMethodName:   {role: pb.Role_ROLE_VIEWER},
	sessionv1.SessionService_SignIn_FullMethodName:       {signsIn: true},
	sessionv1.SessionService_CheckSession_FullMethodName: {role: pb.Role_ROLE_VIEWER, unmetered: true},
	sessionv1.SessionService_SignOut_FullMethodName:      {role: pb.Role_ROLE_VIEWER, unmetered: true},
}

// isPublic reports whether a method needs no credentials. These tell nothing of any run.
func isPublic(method string) bool {
	return strings.HasPrefix(method, "/grpc.health.") || strings.HasPrefix(method, "/grpc.reflection.")
}
