package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// maxAge bounds how long a change that leaves no trace goes unseen, such as a set element that times out.
	maxAge = 5 * time.Minute
	// iptables-legacy has no generation number, so its tables are compared. One
	// above largeTable is read only when its shape changes, or after largeTableAge.
	largeTable    = 2 << 20
	largeTableAge = time.Minute
	// attempts is how often a reading is tried while commits keep interrupting it.
	attempts = 4
)

// Question is what to judge, and which backends may be asked.
type Question struct {
	Packets []Packet
	// NFTables is false where asking would load the module.
	NFTables bool
	Legacy   []LegacyTable
	// NAT asks whether the packets are translated, and not whether they are let through. A Reader takes one kind of question.
	NAT bool
}

// Answer holds a verdict for each packet.
type Answer struct {
	Verdicts         []Verdict
	NFTables, Legacy Owners
	// Listed is how many chains and rules the kernel had to list for it.
	Listed int
	// Tables has the family and name of each of nftables' tables that sees IP packets.
	Tables []string
}

// Reader judges packets in the caller's network namespace. It keeps its last
// answer, and no rules, until something changes. It is not for concurrent use.
type Reader struct {
	ask    transport
	option socketOption
	seed   maphash.Seed
	last   *reading
}

// NewReader returns a Reader that has read nothing yet.
func NewReader() *Reader {
	return &Reader{ask: askKernel, option: getSocketOption, seed: maphash.MakeSeed()}
}

// RestsOnIPSets reports whether the last answer can change with no commit.
func (r *Reader) RestsOnIPSets() bool { return r.last != nil && len(r.last.ipsets.answers) > 0 }

type reading struct {
	Answer
	at         time.Time
	packets    []Packet
	generation uint32
	legacy     uint64
	ipsets     *ipsets
}

// Generation returns a number that changes with every commit. It is not known for iptables-legacy.
func Generation(q Question) (id uint32, isKnown bool) {
	if !q.NFTables || len(q.Legacy) > 0 {
		return 0, false
	}
	id, err := (&nftables{ask: askKernel}).generation()
	return id, err == nil
}

var errChanged = errors.New("the rules kept changing while they were read")

// Judge says what the firewall would do with each packet. It has no deadline, because a
// CPU-starved agent that kept giving up would never finish a reading.
func (r *Reader) Judge(now time.Time, q Question) (Answer, error) {
	var err error
	for range attempts {
		err = r.refresh(now, q)
		if err == nil {
			return r.last.Answer, nil
		}
		r.last = nil
		if !IsInterrupted(err) {
			break
		}
	}
	return Answer{}, err
}

// IsInterrupted reports whether a reading failed because of a commit.
// A chain or set that vanishes, or a legacy table that changes size, is a commit too.
func IsInterrupted(err error) bool {
	return errors.Is(err, errChanged) || errors.Is(err, nl.ErrDumpInterrupted) || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EAGAIN)
}

// lacksNFTables reports whether an error says that the kernel was built without nftables.
func lacksNFTables(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EPROTONOSUPPORT)
}

func (r *Reader) refresh(now time.Time, q Question) error {
	fresh := &reading{at: now, packets: q.Packets, ipsets: &ipsets{ask: r.ask, answers: map[membership]truth{}}}
	nft := &nftables{ask: r.ask, ipsets: fresh.ipsets, prefilter: newPrefilter(q.Packets), nat: q.NAT}
	var err error
	if q.NFTables {
		fresh.generation, err = nft.generation()
		if lacksNFTables(err) {
			q.NFTables = false
		} else if err != nil {
			return fmt.Errorf("reading nftables: %w", err)
		}
	}
	blobs, digest, err := r.legacyTables(q)
	if err != nil {
		return err
	}
	fresh.legacy = digest
	if r.current(fresh, blobs) {
		return nil
	}

	var chains []baseChain
	nft.belowIP = slices.ContainsFunc(q.Packets, func(p Packet) bool { return p.Traced.Layer != InIP })
	if q.NFTables {
		chains, err = nft.baseChains(&fresh.NFTables)
		if err != nil {
			return err
		}
	}
	for _, blob := range blobs {
		if blob.entries == nil {
			blob, err = r.option.read(blob.LegacyTable, blob.header)
			if err != nil {
				return err
			}
		}
		more, err := blob.baseChains(fresh.ipsets, nft.prefilter, &fresh.Legacy)
		if err != nil {
			return err
		}
		chains = append(chains, more...)
		fresh.Listed += blob.header.rules()
	}
	xslices.SortStable(chains, func(a, b baseChain) int { return cmp.Compare(a.priority, b.priority) })
	good, stopped := Accepted, false
	if q.NAT {
		good = Translated
	}
	for _, packet := range q.Packets {
		verdict, err := judge(chains, packet)
		if err != nil {
			return err
		}
		fresh.Verdicts, stopped = append(fresh.Verdicts, verdict), stopped || verdict.Fate != good
	}
	fresh.Listed += nft.listed
	fresh.Tables = nft.tables
	// Mixing chains from two generations could show a fault that never existed. A pass is safe to keep: it
	// is stored under the older generation, so it will be read again.
	if stopped && q.NFTables {
		if after, err := nft.generation(); err != nil || after != fresh.generation {
			return cmp.Or(err, errChanged)
		}
	}
	r.last = fresh
	return nil
}

// legacyTables leaves large tables unread.
func (r *Reader) legacyTables(q Question) (blobs []legacyBlob, digest uint64, err error) {
	var hash maphash.Hash
	hash.SetSeed(r.seed)
	for _, t := range q.Legacy {
		if _, matters := t.priority(q.NAT); !matters {
			continue
		}
		blob := legacyBlob{LegacyTable: t}
		blob.header, err = r.option.info(t)
		if err == nil && blob.header.size() <= largeTable {
			blob, err = r.option.read(t, blob.header)
		}
		if err != nil {
			return nil, 0, err
		}
		_, _ = hash.Write(blob.header[:])
		blob.digest(&hash)
		blobs = append(blobs, blob)
	}
	return blobs, hash.Sum64(), nil
}

// current reports whether the last answer is still valid.
func (r *Reader) current(fresh *reading, blobs []legacyBlob) bool {
	last, limit := r.last, maxAge
	if last == nil {
		return false
	}
	if slices.ContainsFunc(blobs, func(b legacyBlob) bool { return b.entries == nil }) {
		limit = largeTableAge
	}
	return fresh.at.Sub(last.at).Abs() < limit && last.generation == fresh.generation && last.legacy == fresh.legacy &&
		slices.Equal(last.packets, fresh.packets) && !last.ipsets.changed()
}
