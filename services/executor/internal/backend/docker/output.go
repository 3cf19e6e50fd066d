package docker

const maxStderr = 1000

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (f *firstBytes) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), maxStderr-len(*f))]...)
	return len(p), nil
}

// maxShownOutput is how much of a failed build's or service's output an error shows.
const maxShownOutput = 2000

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (l *lastBytes) Write(p []byte) (int, error) {
	*l = append(*l, p...)
	*l = (*l)[max(0, len(*l)-maxShownOutput):]
	return len(p), nil
}
