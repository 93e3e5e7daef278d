package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/drover-capi/drover/test/lab/control"
)

// maxSocketPath is Linux's limit.
const maxSocketPath = 107

// claimFolder locks the lab's folder, and clears what an earlier lab left in it.
func claimFolder(dir string) (*os.File, error) {
	if socket := control.Socket(dir); len(socket) > maxSocketPath {
		return nil, fmt.Errorf("%s is too long for a socket: choose a shorter --dir", socket)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	isLock := func(entry os.DirEntry) bool { return entry.Name() == control.LockName }
	if len(entries) > 0 && !slices.ContainsFunc(entries, isLock) {
		return nil, fmt.Errorf("%s is not empty and is not a lab's folder: choose another --dir", dir)
	}
	lock, err := control.Lock(dir)
	if err != nil {
		return nil, err
	}
	if err := lock.Truncate(0); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	for _, entry := range slices.DeleteFunc(entries, isLock) {
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	return lock, nil
}

// claimNetwork finds a loopback /16 that no other lab uses, and holds it for as long as the listener is open.
func claimNetwork(ctx context.Context) (netip.Prefix, net.Listener, error) {
	const claimPort = 19999
	for second := byte(101); second <= 200; second++ {
		network := netip.PrefixFrom(netip.AddrFrom4([4]byte{127, second, 0, 0}), 16)
		claim, err := listen(ctx, managementAddress(network), claimPort)
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return network, nil, fmt.Errorf("the lab needs all of 127.0.0.0/8, as on Linux: %w", err)
		}
		if err := checkPorts(ctx, managementAddress(network)); err != nil {
			return network, nil, errors.Join(err, claim.Close())
		}
		return network, claim, nil
	}
	return netip.Prefix{}, nil, fmt.Errorf("port %d is taken on every loopback address: stop what listens there", claimPort)
}

func managementAddress(network netip.Prefix) string { return network.Addr().Next().String() }

// checkPorts finds programs that listen on every address, on a port that RKE2 does not let the lab change.
func checkPorts(ctx context.Context, address string) error {
	for _, port := range []int{2379, 2380, 2381, 6443, 6444, 9345, 10250, 12380} {
		listener, err := listen(ctx, address, port)
		if err != nil {
			return fmt.Errorf("port %d is taken on %s: stop the program that listens there (`ss -ltnp` names it)", port, address)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

func listen(ctx context.Context, address string, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
}
