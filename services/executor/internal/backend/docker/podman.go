package docker

import "strings"

// Podman speaks Docker's API, with other defaults. This file brings them into line.

// kernelSettings let the guest's name server, and services, listen on low ports. Docker does that by itself.
func (e *Engine) kernelSettings(as role) map[string]string {
	if !e.traits.podman || as.network != "" {
		return nil
	}
	return map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}
}

// resolverFiles stand in for the DNS setting, which Podman ignores in a container with no network.
func (e *Engine) resolverFiles(as role) map[string][]byte {
	if !e.traits.podman || as.network != "" {
		return nil
	}
	return map[string][]byte{"/etc/resolv.conf": []byte("nameserver 127.0.0.1\n")}
}

// familiar spells an image's tags as Docker does. Podman puts a registry before each.
func familiar(tags []string) []string {
	short := make([]string, len(tags))
	for i, tag := range tags {
		short[i] = strings.TrimPrefix(tag, "docker.io/library/")
	}
	return short
}
