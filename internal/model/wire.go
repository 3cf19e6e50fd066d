package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// What every provider needs to read and write values as servers have them.

// Arguments gives a call's arguments as JSON text, whether they came as that, as an object, or encoded twice.
func Arguments(given gjson.Result) string {
	text := strings.TrimSpace(given.String())
	if inner := gjson.Parse(text); inner.Type == gjson.String && json.Valid([]byte(text)) {
		return inner.Str
	}
	return cmp.Or(text, "{}")
}

// SendableArguments gives a call's arguments, unless they are broken: servers refuse a history that holds such.
func SendableArguments(call *pb.ToolCall) string {
	given := strings.TrimSpace(call.GetArguments())
	if !strings.HasPrefix(given, "{") || !json.Valid([]byte(given)) {
		return "{}"
	}
	return call.GetArguments()
}

// SendableText keeps a message from being empty, which servers refuse.
func SendableText(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}

// Tokens reads a count, which some servers give as a string or a fraction.
func Tokens(count gjson.Result) uint64 {
	const most = 1e9
	return uint64(min(max(count.Float(), 0), most))
}
