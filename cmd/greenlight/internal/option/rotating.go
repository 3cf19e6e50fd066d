package option

import "sync/atomic"

// RotatingToken checks a token's file, and returns a function that reads it again at each call.
// While the file is missing or malformed, as in the middle of a rotation, that gives the last good token.
func RotatingToken(name string) (func() string, error) {
	first, err := ReadToken(name)
	if err != nil {
		return nil, err
	}
	var last atomic.Pointer[string]
	last.Store(&first)
	return func() string {
		if token, err := ReadToken(name); err == nil {
			last.Store(&token)
		}
		return *last.Load()
	}, nil
}
