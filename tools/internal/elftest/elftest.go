// Package elftest makes the smallest files that pass for Linux binaries, to spare tests a cross-compilation.
package elftest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Write puts a binary with a segment of the given type at path, and the other programs beside it, as a build does. It returns path.
func Write(t *testing.T, path string, machine elf.Machine, segment elf.ProgType) string {
	t.Helper()
	const headerSize, segmentSize = 64, 56
	// debug/buildinfo looks in the first writable segment, at multiples of 16 bytes.
	const infoOffset = headerSize + 2*segmentSize
	info := buildInfo()
	file := struct {
		elf.Header64
		Segments [2]elf.Prog64
	}{
		elf.Header64{
			Ident:   [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
			Ehsize: headerSize, Phoff: headerSize, Phentsize: segmentSize, Phnum: 2,
		},
		[2]elf.Prog64{{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_W), Off: infoOffset, Vaddr: infoOffset, Filesz: uint64(len(info)), Memsz: uint64(len(info)),
		}, {Type: uint32(segment)}},
	}
	var content bytes.Buffer
	if err := binary.Write(&content, binary.LittleEndian, file); err != nil {
		t.Fatal(err)
	}
	content.Write(info)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, path + "-agent", path + "-witness"} {
		if err := os.WriteFile(name, content.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

// buildInfo is what the Go linker would record of a program that uses one module.
func buildInfo() []byte {
	const pointerSize, hasInlineStrings, headerSize = 8, 2, 32
	info := make([]byte, headerSize)
	copy(info, append([]byte("\xff Go buildinf:"), pointerSize, hasInlineStrings))
	frame := strings.Repeat("-", 16)
	for _, text := range []string{"go1.26.1", frame + "dep\texample.com/library\tv1.0.0\th1:sum\n" + frame} {
		info = append(binary.AppendUvarint(info, uint64(len(text))), text...)
	}
	return info
}
