package netlinkcall

import (
	"errors"
	"testing"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

func linkRequest(flags int, index int32) *nl.NetlinkRequest {
	request, link := nl.NewNetlinkRequest(unix.RTM_GETLINK, flags), nl.NewIfInfomsg(unix.AF_UNSPEC)
	link.Index = index
	request.AddData(link)
	return request
}

func TestRepliesOfSeveralReadsStayWhole(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	testkit.ThisMachine(t).Sh(`for i in $(seq 60); do echo link add a$i type veth peer name b$i; done | ip -batch -`)
	want, err := netlink.LinkList()
	if err != nil {
		t.Fatal(err)
	}
	replies, err := All(unix.NETLINK_ROUTE, linkRequest(unix.NLM_F_DUMP, 0))
	if err != nil || len(replies) != len(want) {
		t.Fatalf("got %d links and %v, want %d", len(replies), err, len(want))
	}
	for i, reply := range replies {
		if got, err := netlink.LinkDeserialize(nil, reply); err != nil || got.Attrs().Name != want[i].Attrs().Name {
			t.Errorf("reply %d is %v, %v; want %s", i, got, err, want[i].Attrs().Name)
		}
	}
}

func TestASingleReplyAndARefusal(t *testing.T) {
	const loopback, missing = 1, 1 << 30
	if replies, err := All(unix.NETLINK_ROUTE, linkRequest(0, loopback)); err != nil || len(replies) != 1 {
		t.Errorf("got %d replies and %v for loopback", len(replies), err)
	}
	if _, err := All(unix.NETLINK_ROUTE, linkRequest(0, missing)); !errors.Is(err, unix.ENODEV) {
		t.Errorf("got %v for a link that does not exist", err)
	}
}
