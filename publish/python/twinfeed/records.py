"""The 64-byte record."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .codes import Flag, Kind, Side

RECORD = np.dtype(
    [
        ("kind", "u1"),
        ("flags", "u1"),
        ("side", "u1"),
        ("code", "u1"),
        ("instrument", "<u4"),
        ("seq", "<u8"),
        ("venue_seq", "<u8"),
        ("venue_ns", "<i8"),
        ("received_ns", "<i8"),
        ("price", "<i8"),
        ("size", "<i8"),
        ("aux", "<u8"),
    ]
)
Records: TypeAlias = NDArray[np.void]

NO_PRICE = -(1 << 63)
INDEX_BITS = 24
# The index, in the low bits of `instrument`, of a record about all of a channel.
WHOLE_CHANNEL = (1 << INDEX_BITS) - 1
SYMBOL_BYTES = 24

# NumPy copies structured elements field by field, and opaque ones many times faster.
_OPAQUE = np.dtype((np.void, RECORD.itemsize))


def text_of(record: np.void) -> str:
    """Return the name in a symbol record, or the venue's text in a status or a notice."""
    return decode(record.tobytes()[-SYMBOL_BYTES if record["kind"] == Kind.SYMBOL else -8 :])


def decode(padded: bytes) -> str:
    return padded.rstrip(b"\0").decode(errors="backslashreplace")


def note(kind: Kind, instrument: int, aux: int = 0) -> Records:
    """Make a record of the reader's own."""
    return np.array([(kind, Flag.END, Side.NONE, 0, instrument, 0, 0, 0, 0, NO_PRICE, 0, aux)], RECORD)


def join(parts: list[Records]) -> Records:
    return np.concatenate([part.view(_OPAQUE) for part in parts]).view(RECORD)


def select(records: Records, mask: NDArray[np.bool_]) -> Records:
    return records.view(_OPAQUE).compress(mask).view(RECORD)
