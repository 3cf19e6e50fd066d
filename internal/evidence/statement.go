package evidence

import (
	"bytes"
	"encoding/json"
	"errors"

	intoto "github.com/in-toto/attestation/go/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	predicateType = "urn:greenlight:evidence:v1"
	// unapprovedType keeps a reader who trusts predicateType from taking a mere verdict for an approved change.
	unapprovedType = "urn:greenlight:verification:v1"
)

// writeStatement gives the payload that is signed.
func writeStatement(evidence *pb.Evidence) ([]byte, error) {
	statement := &intoto.Statement{
		Type:          intoto.StatementTypeUri,
		Subject:       subjectsOf(evidence.GetRun()),
		PredicateType: predicateType,
		Predicate:     new(structpb.Struct),
	}
	if evidence.GetUnapproved() {
		statement.PredicateType = unapprovedType
	}
	if err := convert(evidence, statement.GetPredicate()); err != nil {
		return nil, err
	}
	spaced, err := protojson.Marshal(statement) // its white space differs from build to build
	if err != nil {
		return nil, err
	}
	var payload bytes.Buffer
	err = json.Compact(&payload, spaced)
	return payload.Bytes(), err
}

// subjectsOf gives a run's tree, and the commits that hold it.
func subjectsOf(run *pb.Run) (subjects []*intoto.ResourceDescriptor) {
	add := func(name string, algorithm intoto.HashAlgorithm, digest string) {
		subjects = append(subjects, &intoto.ResourceDescriptor{Name: name, Digest: map[string]string{algorithm.String(): digest}})
	}
	add("tree", intoto.AlgorithmGitTree, run.GetDiff().GetTree())
	commit := run.GetDelivery().GetCommit()
	if commit != "" {
		add(run.GetBranch(), intoto.AlgorithmGitCommit, commit)
	}
	if runs.ChecksHead(run) {
		add("head", intoto.AlgorithmGitCommit, run.GetRange().GetHead())
	}
	return subjects
}

var errUnreadable = errors.New("the file is signed, but holds no evidence that this Greenlight can read; upgrade it")

// readStatement takes the evidence out of a payload whose signature has been checked.
func readStatement(payload []byte) (*pb.Evidence, error) {
	statement := new(intoto.Statement)
	err := lenient.Unmarshal(payload, statement)
	isKnown := statement.GetPredicateType() == predicateType || statement.GetPredicateType() == unapprovedType
	if err != nil || !isKnown {
		return nil, errUnreadable
	}
	evidence := new(pb.Evidence)
	if err := convert(statement.GetPredicate(), evidence); err != nil {
		return nil, errUnreadable
	}
	return evidence, nil
}

// lenient lets a later release add to a run.
var lenient = protojson.UnmarshalOptions{DiscardUnknown: true}

// convert goes by way of JSON.
func convert(from, to proto.Message) error {
	data, err := protojson.Marshal(from)
	if err != nil {
		return err
	}
	return lenient.Unmarshal(data, to)
}
