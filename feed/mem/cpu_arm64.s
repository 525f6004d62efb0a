//go:build !purego && !race

#include "textflag.h"

// func Prefetch(addresses []uintptr)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1
	CBZ R1, done
next:
	MOVD.P 8(R0), R2
	PRFM (R2), PLDL1KEEP
	SUB $1, R1
	CBNZ R1, next
done:
	RET

// func PrefetchSpans(addresses []uintptr, distance uintptr)
TEXT ·PrefetchSpans(SB), NOSPLIT, $0-32
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1
	MOVD distance+24(FP), R3
	CBZ R1, done
next:
	MOVD.P 8(R0), R2
	PRFM (R2), PLDL1KEEP
	ADD R3, R2
	PRFM (R2), PLDL1KEEP
	SUB $1, R1
	CBNZ R1, next
done:
	RET

// func PrefetchAll(bytes []byte)
TEXT ·PrefetchAll(SB), NOSPLIT, $0-24
	MOVD bytes_base+0(FP), R0
	MOVD bytes_len+8(FP), R1
	B more
next:
	PRFM (R0), PLDL1KEEP
	ADD $64, R0
	SUB $64, R1
more:
	CMP $0, R1
	BGT next
	RET

// func StoreRelease(word *uint64, value uint64)
TEXT ·StoreRelease(SB), NOSPLIT, $0-16
	MOVD word+0(FP), R0
	MOVD value+8(FP), R1
	STLR R1, (R0)
	RET

// func Fence()
TEXT ·Fence(SB), NOSPLIT, $0-0
	DMB $0xB // ISH
	RET
