package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// useBatch has the gateways start two tasks, one at a time, and takes each run through the storm as its user would.
func (s *storm) useBatch(undisturbed map[course]outcome, total *tally) {
	users := []*user{s.newUser(int(total.runs.Add(1)), once, false), s.newUser(int(total.runs.Add(1)), once, false)}
	request := &pb.SubmitBatchRequest{Name: users[0].task, Settings: &pb.BatchSettings{Jobs: 1, Budget: &pb.Budget{Tokens: batchTokens}}}
	for _, u := range users {
		source := &pb.BatchTask_Remote{Remote: &pb.Remote{Url: s.originURL}}
		request.Tasks = append(request.Tasks, &pb.BatchTask{Id: u.task, Spec: u.spec(), Source: source})
	}
	var following sync.WaitGroup
	defer following.Wait()
	for i, u := range users {
		if err := s.awaitStart(request, i, u); err != nil {
			s.Errorf("start %s in a batch: %v", u.task, err)
			return
		}
		following.Go(func() { s.finish(u, undisturbed[once], total) })
	}
}

const (
	batchSize   = 2
	batchTokens = 2_000_000
)

// awaitStart submits a batch until its task at an index has a run, and gives that to the user.
// A fault can spoil a fetch, and the task is then refused until the next submission.
func (s *storm) awaitStart(request *pb.SubmitBatchRequest, index int, u *user) (err error) {
	submitted := index > 0
	s.await(u.task+" to start", func() bool {
		u.gateway++
		service := s.batches[u.gateway%len(s.batches)]
		ctx, stop := context.WithTimeout(authorized(s.Context()), 10*time.Second)
		defer stop()
		if !submitted {
			request.Tasks = request.Tasks[len(request.GetTasks())-(batchSize-index):] // an earlier task may have passed its retention
			err = submit(ctx, service, request)
			submitted = err == nil
			return err != nil && !passing(err)
		}
		var response *pb.GetBatchResponse
		response, err = service.GetBatch(ctx, &pb.GetBatchRequest{Name: request.GetName()})
		if err != nil {
			return !passing(err)
		}
		counts := response.GetBatch().GetCounts()
		if counts.GetTasks()+counts.GetOtherRuns() > batchSize {
			err = fmt.Errorf("the batch has too many runs: %v", counts)
			return true
		}
		task := response.GetTasks()[len(response.GetTasks())-(batchSize-index)]
		submitted = task.GetState() != pb.BatchTaskState_BATCH_TASK_STATE_REFUSED
		if task.GetRun().GetCreateTime() == nil { // it has not started, or is about to be stored
			return false
		}
		u.id = task.GetRun().GetId()
		return true
	})
	if err == nil && u.id == "" {
		return errors.New("it did not start")
	}
	return err
}

func submit(ctx context.Context, service pb.BatchServiceClient, request *pb.SubmitBatchRequest) error {
	stream, err := service.SubmitBatch(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(request) // the reason comes with the response
	_, err = stream.CloseAndRecv()
	return err
}

// cutOffSubmission hangs up once a gateway holds a submission's scope, as only some faults would.
func (s *storm) cutOffSubmission() {
	ctx, hangUp := context.WithCancel(authorized(s.Context()))
	defer hangUp()
	stream, err := s.batches[0].SubmitBatch(ctx)
	require.NoError(s, err)
	require.NoError(s, stream.Send(&pb.SubmitBatchRequest{Name: "cut-off"}))
	s.await("the submission's hold", func() bool {
		holders, _ := s.bus.Holders(ctx) // a failure lists none, and is tried again
		for scope := range holders {
			if strings.HasPrefix(scope, "tasks-") {
				return true
			}
		}
		return false
	})
}
