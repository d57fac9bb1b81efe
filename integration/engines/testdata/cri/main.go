// Command cri makes one call to a CRI service, as a kubelet would. It is a
// module of its own to keep gRPC and Kubernetes out of cordon's dependencies.
//
//	cri SOCKET SERVICE.METHOD REQUEST
//
// The request and the reply, which goes to stdout, are in protobuf's JSON form.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	_ "k8s.io/cri-api/pkg/apis/runtime/v1" // registers the services and their messages
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: cri SOCKET SERVICE.METHOD REQUEST")
	}
	reply, err := call(os.Args[1], os.Args[2], os.Args[3])
	if err != nil {
		log.Fatalf("%s: %v", os.Args[2], err)
	}
	fmt.Printf("%s\n", reply)
}

func call(socket, name, body string) ([]byte, error) {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("runtime.v1." + name))
	if err != nil {
		return nil, err
	}
	method, ok := found.(protoreflect.MethodDescriptor)
	if !ok {
		return nil, fmt.Errorf("%s is not a method", found.FullName())
	}
	request, reply := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	if err := protojson.Unmarshal([]byte(body), request); err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	path := fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
	if err := conn.Invoke(context.Background(), path, request, reply); err != nil {
		return nil, err
	}
	return protojson.Marshal(reply)
}
