"""Which of a shard's records a strategy is given."""

import numpy as np
from numpy.typing import NDArray

from .codes import Flag, Kind
from .records import INDEX_BITS, WHOLE_CHANNEL, Records, select

FOR_EVER = (1 << 64) - 1

# What a kind of record is about. A snapshot stands for facts and the book, never for the tape.
TAPE, FACTS, BOOK = range(3)
_SUBJECT = np.full(256, TAPE, np.intp)
_SUBJECT[[Kind.SYMBOL, Kind.DEFINITION, Kind.STATUS, Kind.HALT, Kind.STATE]] = FACTS
_SUBJECT[[Kind.PHASE, Kind.RESET, Kind.RELOAD]] = FACTS
_SUBJECT[[Kind.LEVEL, Kind.CLEAR, Kind.BEST, Kind.ORDER]] = BOOK

# What the symbols filter makes of an instrument. WITHHELD is an unnamed one that has had records.
UNNAMED, WITHHELD, REFUSED, CHOSEN = range(4)


class Sieve:
    """Tables by slot. Each channel has a slot for each instrument, and then one for itself."""

    def __init__(self, channels: int, instruments: int, *, filtered: bool) -> None:
        self._instruments = instruments
        self._filtered = filtered
        slots = channels * (instruments + 1)
        self.skip_to = np.zeros((3, slots), np.uint64)  # by subject, the last seq to pass over
        self.choice = np.full(slots, CHOSEN, np.uint8)
        self.doubted = np.zeros(slots, np.bool_)
        # Whether an event is unfinished, in the ring and in what the strategy was given.
        self.open_in_ring = np.zeros(slots, np.bool_)
        self.open_in_stream = np.zeros(slots, np.bool_)
        self._skips_until = 0

    def span(self, channel: int) -> slice:
        """Return the slots of a channel's instruments. Its own is the span's stop."""
        first = channel * (self._instruments + 1)
        return slice(first, first + self._instruments)

    def slots(self, records: Records) -> NDArray[np.intp]:
        instruments = records["instrument"].astype(np.intp)
        slots: NDArray[np.intp] = np.minimum(instruments & WHOLE_CHANNEL, self._instruments)
        slots += (instruments >> INDEX_BITS) * (self._instruments + 1)
        return slots

    def refresh(self) -> None:
        """Take note of changes to skip_to."""
        self._skips_until = int(self.skip_to.max())

    def sift(self, records: Records) -> Records:
        skipping = int(records["seq"][0]) <= self._skips_until
        if not skipping and not self._filtered:
            return records
        slots = self.slots(records)
        choices = self.choice.take(slots)
        keep, withheld = choices == CHOSEN, choices == UNNAMED
        if skipping:
            news = records["seq"] > self.skip_to[_SUBJECT.take(records["kind"]), slots]
            keep, withheld = keep & news, withheld & news
            unfinished = records["flags"] & Flag.END == 0
            self.open_in_ring[slots] = unfinished
            self.open_in_stream[slots[keep]] = unfinished[keep]
        self.choice[slots[withheld]] = WITHHELD
        return select(records, keep)
