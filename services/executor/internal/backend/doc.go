// Package backend groups the implementations of sandbox.Backend, one to a folder.
// Its tests are the contract suite that each of them must pass.
package backend
