package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai/jsonschema"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// A Tool is something that the model can call.
type Tool struct {
	definition model.Tool
	run        func(ctx context.Context, arguments string) (*pb.ToolResult, error)
}

// ErrFinished is how a tool ends the job. The call is left unanswered: a
// successor runs it again and ends the same way, and a job that carries the
// conversation on answers it with what a person said.
var ErrFinished = errors.New("the conversation has ended")

type mistakeError struct{ error }

// Mistake marks an error as the model's. The model is told, and goes on.
func Mistake(err error) error { return mistakeError{err} }

// Mistakef is Mistake with a format.
func Mistakef(format string, args ...any) error { return Mistake(fmt.Errorf(format, args...)) }

// Text is the result of a call that changed nothing.
func Text(format string, args ...any) *pb.ToolResult {
	return &pb.ToolResult{Text: fmt.Sprintf(format, args...)}
}

// NewTool makes a tool whose parameters are the fields of Args. A field is
// required unless its JSON tag says omitempty.
func NewTool[Args any](name, description string, run func(context.Context, Args) (*pb.ToolResult, error)) Tool {
	schema, err := jsonschema.GenerateSchemaForType(*new(Args))
	if err != nil {
		panic(err)
	}
	inline(schema, schema.Defs)
	parameters, err := json.Marshal(schema)
	if err != nil {
		panic(err)
	}
	return Tool{
		definition: model.Tool{Name: name, Description: description, Parameters: parameters},
		run: func(ctx context.Context, arguments string) (*pb.ToolResult, error) {
			var args Args
			if err := decodeArguments(name, schema.Required, arguments, &args); err != nil {
				return nil, err
			}
			return run(ctx, args)
		},
	}
}

// decodeArguments reads those of a call to a tool. Any fault in them is the model's mistake.
func decodeArguments(tool string, required []string, arguments string, into any) error {
	var given map[string]any
	if err := json.Unmarshal([]byte(arguments), &given); err != nil {
		return Mistakef("the arguments are not a whole JSON object (%v), so nothing was done; "+
			"if they were cut off, write less in one call", err)
	}
	for _, field := range required {
		if given[field] == nil {
			return Mistakef("%s needs the argument %q", tool, field)
		}
	}
	err := json.Unmarshal([]byte(arguments), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Mistakef("%s cannot be a JSON %s; follow the schema of %s", wrong.Field, wrong.Value, tool)
	}
	if err != nil {
		return Mistake(err)
	}
	return nil
}

// If gives the tool a condition, whose error a call returns in place of running.
func (t Tool) If(condition func() error) Tool {
	run := t.run
	t.run = func(ctx context.Context, arguments string) (*pb.ToolResult, error) {
		if err := condition(); err != nil {
			return nil, err
		}
		return run(ctx, arguments)
	}
	return t
}

// inline replaces references with what they name, as several endpoints refuse $ref.
func inline(schema *jsonschema.Definition, definitions map[string]jsonschema.Definition) {
	if name, ok := strings.CutPrefix(schema.Ref, "#/$defs/"); ok {
		*schema = definitions[name]
	}
	schema.Defs, schema.AdditionalProperties = nil, nil
	if schema.Items != nil {
		inline(schema.Items, definitions)
	}
	for name, property := range schema.Properties {
		inline(&property, definitions)
		schema.Properties[name] = property
	}
}

// use runs one call of a reply. The model's mistakes come back as results, not errors.
func use(ctx context.Context, tools []Tool, reply *pb.Reply, call *pb.ToolCall) (*pb.ToolResult, error) {
	if reply.GetCutOff() { // servers close the JSON of a call that was cut off, so it can look whole
		result := Text("Error: your reply was cut off at the limit on output, so none of its calls was run. Write less in one reply.")
		return answer(call, result, true), nil
	}
	var names []string
	for _, tool := range tools {
		if tool.definition.Name != call.GetName() {
			names = append(names, tool.definition.Name)
			continue
		}
		result, err := tool.call(ctx, call.GetArguments())
		if mistake, ok := errors.AsType[mistakeError](err); ok {
			return answer(call, Text("Error: %v", mistake), true), nil
		}
		if postponed, ok := errors.AsType[postponedError](err); ok {
			return answer(call, Text("%v", postponed), false), nil
		}
		if err != nil {
			return nil, err
		}
		return answer(call, result, false), nil
	}
	return answer(call, Text("Error: there is no tool %q; the tools are %s", call.GetName(), strings.Join(names, ", ")), true), nil
}

// answer makes a result that of a call, and notes what the call was for those who watch.
func answer(call *pb.ToolCall, result *pb.ToolResult, failed bool) *pb.ToolResult {
	var args struct{ Command, Pattern, Path, Glob string }
	_ = json.Unmarshal([]byte(call.GetArguments()), &args) // only for display
	subject := strings.Join(strings.Fields(args.Command+" "+args.Pattern+" "+args.Path+" "+args.Glob), " ")
	result.CallId, result.Text = call.GetId(), Printable(result.GetText())
	result.Use = &pb.ToolUse{Name: call.GetName(), Subject: fmt.Sprintf("%.300s", subject), Failed: failed}
	return result
}

// WithLimits adds to a plan's summary or a step's report what its author left undone or unchecked.
func WithLimits(text, limits string) string {
	if strings.TrimSpace(limits) == "" {
		return text
	}
	return strings.TrimSpace(text + "\nLimits: " + strings.TrimSpace(limits))
}

// Printable makes any bytes fit for a protobuf string and a prompt.
func Printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
