package operator

import (
	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// ChooseModel takes one of the served models as a gateway would. It reads none of the gateway's secrets, which a worker lacks.
func (o *Flags) ChooseModel(served []*workerv1.Model) (string, error) {
	config := host.Config{Services: []string{bus.Gateway}}
	if err := o.readModels(&config); err != nil {
		return "", err
	}
	if err := o.readPolicy(&config); err != nil {
		return "", err
	}
	return config.Gateway.ChooseModel(served)
}
