"""Reads twinfeed's shared-memory ring as one stream of NumPy batches."""

from .batch import Batch, Instrument
from .codes import Auction, Flag, Kind, Notice, OrderAction, Phase, Reason, Side, State, Status
from .condition import Condition
from .errors import NoRingError, RingError
from .reader import Reader
from .records import NO_PRICE, RECORD, WHOLE_CHANNEL, Records, text_of
from .scale import Scale

__all__ = [
    "NO_PRICE",
    "RECORD",
    "WHOLE_CHANNEL",
    "Auction",
    "Batch",
    "Condition",
    "Flag",
    "Instrument",
    "Kind",
    "NoRingError",
    "Notice",
    "OrderAction",
    "Phase",
    "Reader",
    "Reason",
    "Records",
    "RingError",
    "Scale",
    "Side",
    "State",
    "Status",
    "text_of",
]
