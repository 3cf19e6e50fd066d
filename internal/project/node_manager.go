package project

import (
	"cmp"
	"slices"
	"strings"
)

// A packageManager installs a JavaScript project.
type packageManager struct {
	name string
	// version is the one that the project asks for, if any.
	version string
	// corepack is set if `packageManager` names it.
	corepack bool
	// home is the folder that says which it is.
	home folder
	// locked is set if a lock file there covers the project.
	locked bool
}

// managerFiles are what gives a package manager away where none is named, in order of preference.
var managerFiles = []struct {
	name         string
	locks, signs []string
}{
	{"pnpm", []string{"pnpm-lock.yaml"}, []string{"pnpm-workspace.yaml"}},
	{"bun", []string{"bun.lock", "bun.lockb"}, []string{"bunfig.toml"}},
	{"yarn", []string{"yarn.lock"}, []string{".yarnrc.yml"}},
	{"npm", []string{"package-lock.json", "npm-shrinkwrap.json"}, nil},
}

// packageManager is the one of the project's workspace, or else of the nearest folder that has one.
func (f folder) packageManager() packageManager {
	workspace, isMember := f.climb(func(above folder) bool { return above.nodeMembers()(f.dir) })
	if isMember {
		return workspace.packageManager()
	}
	home, _ := f.climb(func(above folder) bool { return above.ownPackageManager().name != "" })
	manager := home.ownPackageManager()
	manager.name = cmp.Or(manager.name, "npm")
	if manager.name == "npm" && home.dir != f.dir { // `npm ci` would look for a lock file here
		manager.locked = false
	}
	return manager
}

// ownPackageManager takes the manifest's word, then a lock file's, then that of a settings file. It may have no name.
func (f folder) ownPackageManager() packageManager {
	manifest := f.packageJSON()
	manager := packageManager{home: f, corepack: manifest.PackageManager != ""}
	manager.name, manager.version, _ = strings.Cut(manifest.PackageManager, "@")
	if !manager.corepack {
		manager.name, manager.version = manifest.DevEngines.PackageManager.Name, manifest.DevEngines.PackageManager.Version
	}
	manager.version = first(`^[\^~]?(\d+(?:\.\d+){0,2})`, manager.version) // it goes into a command

	var named, locked, signalled string
	for _, known := range slices.Backward(managerFiles) {
		if known.name == manager.name {
			named, manager.locked = known.name, f.hasAny(known.locks...)
		}
		if f.hasAny(known.locks...) {
			locked = known.name
		}
		if f.hasAny(known.signs...) {
			signalled = known.name
		}
	}
	if named != "" {
		return manager
	}
	return packageManager{name: cmp.Or(locked, signalled), home: f, locked: locked != ""}
}

// setup installs the package manager, and then the project. A lock file is never rewritten.
func (m packageManager) setup() string {
	switch m.name {
	case "pnpm":
		lockFormat := first(`lockfileVersion: '?(\d+)`, m.home.text("pnpm-lock.yaml"))
		version := cmp.Or(m.version, map[string]string{"5": "7", "6": "8"}[lockFormat], "10")
		return m.fetch("pnpm@"+version) + "pnpm install" + m.ifLocked(" --frozen-lockfile")
	case "yarn":
		modern := m.home.has(".yarnrc.yml") || m.version != "" && first(`^(\d+)`, m.version) != "1"
		if !modern {
			return m.fetch("yarn@1") + "yarn install" + m.ifLocked(" --frozen-lockfile")
		}
		return m.fetch("yarn@1") + "yarn install --immutable"
	case "bun":
		const release = `\d+(?:\.\d+){0,2}`
		version := cmp.Or(m.version, m.home.declared(".bun-version", `^v?(`+release+`)`), m.home.pinned("bun", release), "1")
		return globalInstall + "bun@" + version + " && bun install" + m.ifLocked(" --frozen-lockfile")
	}
	if m.locked {
		return "npm ci"
	}
	return "npm install --no-package-lock"
}

const globalInstall = "npm install --global --force "

// fetch installs pnpm or Yarn. Corepack fetches the very version that the project names; Node no longer comes with it.
func (m packageManager) fetch(otherwise string) string {
	if m.corepack {
		return globalInstall + "corepack && "
	}
	return globalInstall + otherwise + " && "
}

func (m packageManager) ifLocked(option string) string {
	if m.locked {
		return option
	}
	return ""
}
