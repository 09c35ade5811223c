//go:build linux

package kubelet

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

const (
	pluginTimeout = 3 * time.Second

	// Both calls take an empty request, and change nothing. A driver's own liveness probe makes the second.
	getInfoCall = "/pluginregistration.Registration/GetInfo"
	probeCall   = "/csi.v1.Identity/Probe"

	// The fields of GetInfo's answer, and of Probe's.
	typeField, nameField, endpointField = 1, 2, 3
	readyField                          = 1
)

// readDrivers finds the CSI drivers by their registration sockets, and those that have none by their directories.
func readDrivers(ctx context.Context, view *host.Root, registry, driversDir string) []facts.CSIDriver {
	sockets := socketsIn(view, registry)
	answers := make([]facts.CSIDriver, len(sockets))
	var calls sync.WaitGroup
	for i, socket := range sockets {
		calls.Go(func() { answers[i] = readDriver(ctx, view, socket, driversDir) })
	}
	calls.Wait()
	drivers := slices.DeleteFunc(answers, func(driver facts.CSIDriver) bool { return driver.Name == "" })

	dirs, _ := view.ReadDir(driversDir)
	for _, dir := range dirs[:min(len(dirs), maxFiles)] {
		isKnown := slices.ContainsFunc(drivers, func(driver facts.CSIDriver) bool { return driver.Name == dir.Name() })
		if isKubeletsOwn := dir.Name() == "kubernetes.io"; dir.IsDir() && !isKnown && !isKubeletsOwn {
			drivers = append(drivers, facts.CSIDriver{Name: gather.Detail(dir.Name())})
		}
	}
	return drivers
}

// readDriver returns no name for a plugin of another type.
func readDriver(ctx context.Context, view *host.Root, socket, driversDir string) (driver facts.CSIDriver) {
	var info grpcclient.Raw
	driver.Registration, info = call(ctx, view, socket, getInfoCall)
	name, endpoint := string(info.At(nameField)), strings.TrimPrefix(string(info.At(endpointField)), "unix://")
	switch {
	case driver.Registration.Outcome != facts.Answered:
		// Nearly all drivers follow the names that the registrar's manual gives.
		name = strings.TrimSuffix(strings.TrimSuffix(path.Base(socket), ".sock"), "-reg")
		if usual := path.Join(driversDir, name, "csi.sock"); view.Exists(usual) && ctx.Err() == nil {
			endpoint = usual
		}
	case string(info.At(typeField)) != "CSIPlugin":
		return facts.CSIDriver{}
	case endpoint == "":
		endpoint = socket
	}
	driver.Name = gather.Detail(name)
	if endpoint != "" {
		driver.Endpoint, info = call(ctx, view, endpoint, probeCall)
		// The field is optional, and is an empty message if it is false.
		if ready := info.All(readyField); len(ready) > 0 && len(ready[0]) == 0 {
			driver.Endpoint.Outcome, driver.Endpoint.Detail = facts.Failed, "the driver is not ready"
		}
	}
	return driver
}

// connect only tests that something listens at a socket.
func connect(ctx context.Context, view *host.Root, socket string) facts.PluginSocket {
	result := facts.PluginSocket{Path: gather.Detail(socket), Outcome: facts.Answered}
	if info, err := view.Stat(socket); err == nil {
		result.Created = info.ModTime()
	}
	conn, err := view.DialUnix(ctx, socket)
	if err != nil {
		result.Outcome = gather.EndOf(err)
		return result
	}
	_ = conn.Close()
	return result
}

// call makes a gRPC call with an empty request.
func call(ctx context.Context, view *host.Root, socket, method string) (facts.PluginSocket, grpcclient.Raw) {
	result := connect(ctx, view, socket)
	if result.Outcome != facts.Answered {
		return result, nil
	}
	var answer grpcclient.Raw
	err := callOnce(ctx, view, socket, method, &answer)
	switch deadline, _ := ctx.Deadline(); {
	case err == nil:
	case time.Now().After(deadline):
		result.Outcome = facts.TimedOut
	default:
		result.Outcome, result.Detail = facts.Failed, gather.Detail(grpcclient.Message(err))
	}
	return result, answer
}

func callOnce(ctx context.Context, view *host.Root, socket, method string, answer *grpcclient.Raw) error {
	conn, err := view.DialUnix(ctx, socket)
	if err != nil {
		return err
	}
	client, err := grpcclient.New(ctx, conn)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Call(ctx, method, nil, grpcclient.Raw{}, answer)
}
