// Package cri holds the messages of the Container Runtime Interface that the agent uses.
//
// messages.pb.go is generated from k8s.io/cri-api, with only the fields that generate_test.go lists. The whole package
// would link gRPC and protobuf's reflection into the agent. To read another field, list it there and run `make generate`.
package cri

// The prefixes of the services' methods.
const (
	RuntimeService = "/runtime.v1.RuntimeService/"
	ImageService   = "/runtime.v1.ImageService/"
)

// The types of a RuntimeCondition.
const (
	RuntimeReady = "RuntimeReady"
	NetworkReady = "NetworkReady"
)
