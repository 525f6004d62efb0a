"""Prints the package's offsets and codes under the names that docs/ring.md has for them."""

import numpy as np
from twinfeed import codes, cursor, records, ringfile, snapshot

for title, dtype in (("record", records.RECORD), ("level", snapshot.LEVEL)):
    print(f"{title}.bytes", dtype.itemsize)
    for name, (_, offset) in dtype.fields.items():
        print(f"{title}.{name}", offset)

for name, word in (
    ("waits", ringfile._WAITS),
    ("tail", ringfile._TAIL),
    ("claim", ringfile._CLAIM),
    ("horizon", ringfile._HORIZON),
    ("heartbeat_ns", ringfile._HEARTBEAT),
    ("closed", ringfile._CLOSED),
):
    print(f"header.{name}", word * np.uint64().itemsize)
print("channel_header.version", ringfile._STANDING_AT)
print("channel_header.extent", ringfile._EXTENT_AT)
print("channel_header.bytes", ringfile._CHANNEL_BYTES)
print("directory_entry.bytes", ringfile._ENTRY_BYTES)
print("snapshot_block.bytes", snapshot.FACTS_BYTES)
print("cursor.bytes", cursor._CURSOR_BYTES)

for title in ("Kind", "Flag", "Side", "State", "Reason", "Status", "Phase", "Auction", "OrderAction"):
    for name, member in getattr(codes, title).__members__.items():
        if name not in ("NONE", "LINKED"):
            print(f"{title.removesuffix('Action').lower()}:{name.lower()}", member.value)
