//go:build !purego && !race

#include "textflag.h"

// func Prefetch(addresses []uintptr)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX
	TESTQ CX, CX
	JZ done
next:
	MOVQ (SI), AX
	PREFETCHT0 (AX)
	ADDQ $8, SI
	DECQ CX
	JNZ next
done:
	RET

// func PrefetchSpans(addresses []uintptr, distance uintptr)
TEXT ·PrefetchSpans(SB), NOSPLIT, $0-32
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX
	MOVQ distance+24(FP), DX
	TESTQ CX, CX
	JZ done
next:
	MOVQ (SI), AX
	PREFETCHT0 (AX)
	PREFETCHT0 (AX)(DX*1)
	ADDQ $8, SI
	DECQ CX
	JNZ next
done:
	RET

// func PrefetchAll(bytes []byte)
TEXT ·PrefetchAll(SB), NOSPLIT, $0-24
	MOVQ bytes_base+0(FP), SI
	MOVQ bytes_len+8(FP), CX
	JMP more
next:
	PREFETCHT0 (SI)
	ADDQ $64, SI
	SUBQ $64, CX
more:
	TESTQ CX, CX
	JGT next
	RET

// func StoreRelease(word *uint64, value uint64)
TEXT ·StoreRelease(SB), NOSPLIT, $0-16
	MOVQ word+0(FP), AX
	MOVQ value+8(FP), BX
	MOVQ BX, (AX)
	RET

// The processor keeps this order by itself; the call holds the compiler to it.
// func Fence()
TEXT ·Fence(SB), NOSPLIT, $0-0
	RET
