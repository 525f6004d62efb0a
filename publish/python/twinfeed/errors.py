"""What can be wrong with a ring."""


class RingError(Exception):
    """The ring cannot be read."""


class NoRingError(RingError):
    """No handler has published the ring, or not all of it yet."""
