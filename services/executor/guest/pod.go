package guest

// Where the guest's files are in a pod's containers.
const (
	// PodHome is a volume that any user may write.
	PodHome = "/.greenlight"
	// PodPrograms is a volume that only the init container may write.
	PodPrograms = PodHome + "/bin"
	// PodProgram is the guest.
	PodProgram = PodPrograms + "/guest"

	podState  = PodHome + "/state"
	podSocket = PodHome + "/streams"
)

// What the guest says when a pod fails the canary.
const (
	// OpenNetwork means that it has reached the canary.
	OpenNetwork = "the pod can reach the executor"
	// NoNetwork means that it could not try.
	NoNetwork = "the pod has no route to the executor"
)
