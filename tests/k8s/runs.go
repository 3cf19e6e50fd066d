package main

import (
	"fmt"
	"log"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func createRuns() {
	for n := range runCount {
		call("CreateRun", &pb.CreateRunRequest{
			Spec:           &pb.RunSpec{Task: "Write the log"},
			IdempotencyKey: fmt.Sprint(n),
			Source:         &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: "http://stage:8080/.git"}},
		}, new(pb.CreateRunResponse))
	}
}

func approve(state pb.RunState) {
	for _, run := range awaitAll(state) {
		call("Approve", &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId()}, new(pb.ApproveResponse))
	}
}

// checkRuns waits for every run to succeed just as an undisturbed one does.
func checkRuns() {
	for _, run := range awaitAll(pb.RunState_RUN_STATE_SUCCEEDED) {
		files := run.GetDiff().GetFiles()
		sameDiff := len(files) == 1 && files[0].GetAdded() == 2
		passed := run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_PASSED
		if !sameDiff || !passed || run.GetUsage().GetModelCalls() != callsPerRun {
			must(fmt.Errorf("run %s differs from an undisturbed one: %v", run.GetId(), run))
		}
	}
}

// awaitAll returns the runs, in full, once all are in a state.
func awaitAll(state pb.RunState) (all []*pb.Run) {
	var page pb.ListRunsResponse
	await("every run to be "+state.String(), func() bool {
		call("ListRuns", &pb.ListRunsRequest{}, &page)
		inState := 0
		for _, run := range page.GetRuns() {
			if run.GetCause() != pb.Cause_CAUSE_UNSPECIFIED {
				must(fmt.Errorf("run %s has stopped: %s", run.GetId(), run.GetReason()))
			}
			if run.GetState() == state {
				inState++
			}
		}
		return inState == runCount
	})
	for _, run := range page.GetRuns() {
		var whole pb.GetRunResponse
		call("GetRun", &pb.GetRunRequest{RunId: run.GetId()}, &whole)
		all = append(all, whole.GetRun())
	}
	return all
}

// call makes a call with grpcurl, from inside the cluster, until a gateway answers.
func call(method string, request, response proto.Message) {
	const maxRetries = 10
	data, err := protojson.Marshal(request)
	must(err)
	grpcurl := kubectl("exec", "stage", "--", "grpcurl", "-plaintext", "-max-time", "30", "-H", "authorization: Bearer "+token,
		"-d", string(data), "gateway:7433", "greenlight.v1.RunService/"+method)
	out, err := run("", grpcurl...)
	for retries := 0; err != nil && retries < maxRetries; retries++ {
		log.Print("Trying again: ", method)
		time.Sleep(time.Second)
		out, err = run("", grpcurl...)
	}
	must(err)
	must(protojson.Unmarshal([]byte(out), response))
}
