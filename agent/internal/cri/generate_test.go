package cri_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aperturerobotics/protobuf-go-lite/compiler/protogen"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/marshal"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/size"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/unmarshal"
	"github.com/aperturerobotics/protobuf-go-lite/generator"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
	upstream "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

// usedFields lists each message that the agent uses, with the fields that it reads or sets.
var usedFields = map[string]string{
	"VersionRequest":            "",
	"VersionResponse":           "runtime_name runtime_version",
	"RuntimeConfigRequest":      "",
	"RuntimeConfigResponse":     "linux",
	"LinuxRuntimeConfiguration": "cgroup_driver",
	"StatusRequest":             "verbose",
	"StatusResponse":            "status info",
	"RuntimeStatus":             "conditions",
	"RuntimeCondition":          "type status message",

	"PodSandbox":               "id metadata state created_at labels annotations runtime_handler",
	"PodSandboxMetadata":       "name uid namespace attempt",
	"PodSandboxStatusRequest":  "pod_sandbox_id verbose",
	"PodSandboxStatusResponse": "status info",
	"PodSandboxStatus":         "network linux",
	"PodSandboxNetworkStatus":  "ip additional_ips",
	"PodIP":                    "ip",
	"LinuxPodSandboxStatus":    "namespaces",
	"Namespace":                "options",
	"NamespaceOption":          "network",
	"StopPodSandboxRequest":    "pod_sandbox_id",

	"Container":               "id pod_sandbox_id metadata image image_ref state created_at labels",
	"ContainerMetadata":       "name attempt",
	"ListContainersRequest":   "filter",
	"ContainerFilter":         "pod_sandbox_id label_selector",
	"ListContainersResponse":  "containers",
	"ContainerStatusRequest":  "container_id",
	"ContainerStatusResponse": "status",
	"ContainerStatus":         "started_at finished_at exit_code reason message",
	"RemoveContainerRequest":  "container_id",

	"ImageSpec":           "image",
	"ImageStatusRequest":  "image verbose",
	"ImageStatusResponse": "image info",
	"Image":               "id repo_tags repo_digests",
}

// usedPart returns the CRI's definition without what usedFields leaves out.
func usedPart() *descriptorpb.FileDescriptorProto {
	const name = "nodewhy.cri"
	whole := protodesc.ToFileDescriptorProto((&upstream.VersionRequest{}).ProtoReflect().Descriptor().ParentFile())
	part := &descriptorpb.FileDescriptorProto{
		Name: new("nodewhy/cri/messages.proto"), Package: new(name), Syntax: whole.Syntax,
		Options: &descriptorpb.FileOptions{GoPackage: new("github.com/nodewhy/nodewhy/agent/internal/cri;cri")},
	}
	isUsedType := map[string]bool{}
	for _, message := range whole.GetMessageType() {
		fields, isUsed := usedFields[message.GetName()]
		if !isUsed {
			continue
		}
		message.Field = slices.DeleteFunc(message.Field, func(field *descriptorpb.FieldDescriptorProto) bool {
			return !slices.Contains(strings.Fields(fields), field.GetName())
		})
		for _, field := range message.GetField() {
			if typeName, found := strings.CutPrefix(field.GetTypeName(), "."+whole.GetPackage()+"."); found {
				field.TypeName, isUsedType[typeName] = new("."+name+"."+typeName), true
			}
		}
		message.NestedType = slices.DeleteFunc(message.NestedType, func(nested *descriptorpb.DescriptorProto) bool {
			return !isUsedType[message.GetName()+"."+nested.GetName()]
		})
		part.MessageType = append(part.MessageType, message)
	}
	part.EnumType = slices.DeleteFunc(whole.EnumType, func(enum *descriptorpb.EnumDescriptorProto) bool {
		return !isUsedType[enum.GetName()]
	})
	return part
}

func TestGeneratedMessages(t *testing.T) {
	file := usedPart()
	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{file.GetName()}, ProtoFile: []*descriptorpb.FileDescriptorProto{file},
	})
	if err != nil {
		t.Fatal(err)
	}
	config := &generator.Config{}
	if err := config.SetCodegenMode(string(generator.CodegenModeHelper)); err != nil {
		t.Fatal(err)
	}
	writer, err := generator.NewGenerator(plugin, []string{"marshal", "size", "unmarshal"}, config)
	if err != nil {
		t.Fatal(err)
	}
	writer.Generate()
	files := plugin.Response().GetFile()
	if len(files) != 1 {
		t.Fatalf("got %d files: %s", len(files), plugin.Response().GetError())
	}
	// The fields that are left out include annotations, whose size tenants choose. The generator has no option to drop them.
	keepsUnknown := regexp.MustCompile(`\t+m\.unknownFields = append\(.*\n`)
	const credit = "// The definitions are from k8s.io/cri-api. Copyright The Kubernetes Authors, under the Apache License, Version 2.0.\n\n"
	testkit.Generated(t, "messages.pb.go", credit+keepsUnknown.ReplaceAllString(files[0].GetContent(), ""))
}
