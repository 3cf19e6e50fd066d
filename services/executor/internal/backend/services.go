package backend

import (
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	// ServiceStartTime is how long a service may take to listen.
	ServiceStartTime = 2 * time.Minute
	// ServicePollInterval is how often its port is tried meanwhile.
	ServicePollInterval = 50 * time.Millisecond
)

// ServiceNames are the host names of an environment's services.
func ServiceNames(environment *pb.Environment) []string {
	var names []string
	for _, service := range environment.GetServices() {
		names = append(names, service.GetName())
	}
	return names
}

// NotListening is the error for a service that has used up ServiceStartTime. A port of zero stands for any.
func NotListening(service string, port uint32) error {
	if port == 0 {
		return sandbox.Unusable("the service %s did not listen on any port within %s", service, ServiceStartTime)
	}
	return sandbox.Unusable("the service %s did not listen on port %d within %s; check its `port` in greenlight.yaml",
		service, port, ServiceStartTime)
}
