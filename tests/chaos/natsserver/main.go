// Command natsserver runs a NATS server from the configuration file that it is given.
// It is a program of its own so that a test can kill it, and so that it does not pay for the race detector.
package main

import (
	"log"
	"os"

	"github.com/nats-io/nats-server/v2/server"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: natsserver FILE")
	}
	options, err := server.ProcessConfigFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	nats, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	nats.ConfigureLogger()
	nats.Start()
	nats.WaitForShutdown()
}
