package xdp

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed/udp"
)

const (
	xdpPass, xdpRedirect = 2, 4
	// Offsets in struct xdp_md.
	contextData, contextDataEnd, contextQueue = 0, 4, 16
)

func load(kind ebpf.ProgramType, instructions asm.Instructions) (*ebpf.Program, error) {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: "twinfeed", Type: kind, Instructions: instructions})
	if err != nil {
		return nil, bpfRefusal(err)
	}
	return program, nil
}

// onWire16 and onWire32 give a field as a load from the packet sees it.
func onWire16(value uint16) int32 {
	return int32(binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, value)))
}

func onWire32(address netip.Addr) int32 { return int32(binary.NativeEndian.Uint32(address.AsSlice())) }

// steering sends a line's packet to sockets[line*queues+queue] if it is whole,
// untagged, without IP options and fits a frame. It passes everything else.
func steering(lines []udp.Options, d *device, sockets *ebpf.Map) asm.Instructions {
	const context, packet, end, scratch = asm.R6, asm.R7, asm.R8, asm.R1
	const group, port, source, key = asm.R3, asm.R4, asm.R5, asm.R2
	const versionAndLength, fragmentBits = 0x45, 0x3fff
	program := asm.Instructions{
		asm.Mov.Reg(context, asm.R1),
		asm.LoadMem(packet, context, contextData, asm.Word),
		asm.LoadMem(end, context, contextDataEnd, asm.Word),
		asm.Mov.Reg(scratch, packet),
		asm.Add.Imm(scratch, payloadAt),
		asm.JGT.Reg(scratch, end, "pass"),
		asm.Mov.Reg(scratch, packet),
		asm.Add.Imm(scratch, int32(d.frameBytes()-unix.XDP_PACKET_HEADROOM)),
		asm.JLT.Reg(scratch, end, "pass"),
		asm.LoadMem(scratch, packet, etherTypeAt, asm.Half),
		asm.JNE.Imm(scratch, onWire16(unix.ETH_P_IP), "pass"),
		asm.LoadMem(scratch, packet, ipAt, asm.Byte),
		asm.JNE.Imm(scratch, versionAndLength, "pass"),
		asm.LoadMem(scratch, packet, protocolAt, asm.Byte),
		asm.JNE.Imm(scratch, unix.IPPROTO_UDP, "pass"),
		asm.LoadMem(scratch, packet, fragmentAt, asm.Half),
		asm.JSet.Imm(scratch, onWire16(fragmentBits), "pass"),
		asm.LoadMem(group, packet, groupAt, asm.Word),
		asm.LoadMem(port, packet, portAt, asm.Half),
		asm.LoadMem(source, packet, sourceAt, asm.Word),
	}
	for i, line := range lines {
		next := fmt.Sprint("line", i+1)
		if i == len(lines)-1 {
			next = "pass"
		}
		program = append(program,
			asm.JNE.Imm32(group, onWire32(line.Group.Addr()), next).WithSymbol(fmt.Sprint("line", i)),
			asm.JNE.Imm(port, onWire16(line.Group.Port()), next))
		if line.Source.IsValid() {
			program = append(program, asm.JNE.Imm32(source, onWire32(line.Source), next))
		}
		program = append(program, asm.Mov.Imm(key, int32(i*d.queues)), asm.Ja.Label("redirect"))
	}
	return append(program,
		asm.LoadMem(scratch, context, contextQueue, asm.Word).WithSymbol("redirect"),
		asm.JGE.Imm(scratch, int32(d.queues), "pass"),
		asm.Add.Reg(key, scratch),
		asm.LoadMapPtr(asm.R1, sockets.FD()),
		asm.Mov.Imm(asm.R3, xdpPass),
		asm.FnRedirectMap.Call(),
		asm.JNE.Imm(asm.R0, xdpRedirect, "pass"),
		// The time replaces the MAC addresses, since not every driver has room for metadata.
		asm.FnKtimeGetNs.Call(),
		asm.StoreMem(packet, stampAt, asm.R0, asm.DWord),
		asm.Mov.Imm(asm.R0, xdpRedirect),
		asm.Return(),
		asm.Mov.Imm(asm.R0, xdpPass).WithSymbol("pass"),
		asm.Return(),
	)
}

// counting is a socket filter that keeps every datagram, and counts it in the map's only value.
func counting(count *ebpf.Map) asm.Instructions {
	return asm.Instructions{
		asm.LoadMapValue(asm.R1, count.FD(), 0),
		asm.Mov.Imm(asm.R2, 1),
		asm.StoreXAdd(asm.R1, asm.R2, asm.Word),
		asm.Mov.Imm32(asm.R0, -1),
		asm.Return(),
	}
}
