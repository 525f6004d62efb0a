"""From the venue's integers to the prices and sizes that people read."""

from decimal import Decimal
from typing import NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .records import NO_PRICE

_PRICE_DECIMALS = 9
_ONE = 1_000_000_000
_MAX_SIZE_DECIMALS = 18


class Scale(NamedTuple):
    """An instrument's display factor, in billionths, and the decimals of its sizes."""

    factor: int = _ONE
    size_decimals: int = 0

    @classmethod
    def of(cls, definition: np.void) -> "Scale":
        """Read a definition record."""
        return cls(max(int(definition["price"]), 0) or _ONE, min(int(definition["code"]), _MAX_SIZE_DECIMALS))

    def price(self, price: SupportsIndex) -> Decimal | None:
        """Return the exact display price, or None for NO_PRICE."""
        return None if int(price) == NO_PRICE else _exact(int(price) * self.factor, 2 * _PRICE_DECIMALS)

    def size(self, size: SupportsIndex) -> Decimal:
        """Return the exact display size."""
        return _exact(int(size), self.size_decimals)

    def float_prices(self, prices: ArrayLike) -> NDArray[np.float64]:
        """Return approximate display prices, with NaN for NO_PRICE."""
        integers = np.asarray(prices)
        return np.where(integers == NO_PRICE, np.nan, integers / (_ONE * _ONE / self.factor))


def _exact(units: int, decimals: int) -> Decimal:
    while decimals and units % 10 == 0:
        units, decimals = units // 10, decimals - 1
    return Decimal(f"{units}e-{decimals}")  # arithmetic would round to the caller's context
