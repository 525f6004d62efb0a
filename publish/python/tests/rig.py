"""The real binary on loopback, and books kept as a strategy would keep them."""

import csv
import socket
import subprocess
import sys
import time
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from twinfeed import NO_PRICE, WHOLE_CHANNEL, Kind, Reason, Side, State

EXAMPLES = Path(__file__).parents[3] / "examples" / "python"
PATIENCE_S = 60
SMALLEST_RING = 1 << 16


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def free_address(kind):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def rows_of(text):
    rows = csv.reader(text.splitlines()[1:])
    return sorted((name, side, Decimal(price), Decimal(size), int(n)) for name, _, side, price, size, n in rows)


class Rig:
    def __init__(self, binary, folder):
        self.binary, self.folder, self.ring = binary, folder, folder / "ring"
        self.line = free_address(socket.SOCK_DGRAM)
        self.retransmit, self.snapshot = free_address(socket.SOCK_STREAM), free_address(socket.SOCK_STREAM)
        self.venue_books = folder / "venue.csv"
        self._processes = []

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
            if process.stdout:
                process.stdout.close()

    def _spawn(self, *command, **options):
        self._processes.append(subprocess.Popen([str(word) for word in command], text=True, **options))
        return self._processes[-1]

    def start(self, *arguments):
        return self._spawn(self.binary, *arguments)

    def example(self, name, *arguments):
        return self._spawn(sys.executable, EXAMPLES / name, self.ring, *arguments, stdout=subprocess.PIPE)

    def run(self, *arguments, check=True):
        command = [str(word) for word in (self.binary, *arguments)]
        return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True, timeout=PATIENCE_S).stdout

    def config(self, records, *, retransmit=True, more=""):
        path = self.folder / "config.toml"
        path.write_text(f"""
            ring = "{self.ring}"
            ring_records = {records}
            ring_snapshot_mib = 4
            [[channel]]
            name = "sim"
            protocol = "itch"
            a = {{ group = "{self.line}" }}
            silence_deadline = "10m"
            late_after = "10m"
            snapshot = {{ address = "tcp://{self.snapshot}", user = "TEST", per_minute = 600 }}
            {f'retransmit = {{ address = "tcp://{self.retransmit}", user = "TEST" }}' if retransmit else ""}
            {more}
        """)
        return path

    def handler(self, records=SMALLEST_RING, **options):
        return self.start("run", "--config", self.config(records, **options))

    def venue(self, *arguments):
        addresses = ("--a", self.line, "--b", free_address(socket.SOCK_DGRAM))
        servers = ("--replay", self.retransmit, "--snapshot", self.snapshot, "--user", "TEST", "--password-env", "")
        return self.start(
            "sim", *addresses, *servers, "--symbols", 8, "--linger", "2m", "--books", self.venue_books, *arguments
        )

    def capture(self, messages, *arguments):
        path = self.folder / "feed.pcap"
        self.run("sim", "--messages", messages, "--symbols", 8, "--capture", path, *arguments)
        return path

    def replay(self, capture, *arguments, records=SMALLEST_RING):
        config = self.folder / "replay.toml"
        config.write_text(f"""
            ring = "unused"
            ring_records = {records}
            ring_snapshot_mib = 4
            [[channel]]
            name = "sim"
            protocol = "itch"
            a = {{ group = "239.77.1.1:26400", interface = "lo" }}
        """)
        return self.start("replay", capture, "--config", config, "--ring", self.ring, *arguments)

    def books(self):
        return rows_of(self.run("books", "--ring", self.ring, check=False))

    def settled_books(self):
        """Wait until the handler has the venue's final books, and return them."""
        until(self.venue_books.exists)
        final = rows_of(self.venue_books.read_text())
        assert final
        until(lambda: self.books() == final)
        return final


class Mirror:
    """Books built from the stream alone, which it checks on the way."""

    def __init__(self):
        self.levels, self.best, self.instruments = defaultdict(dict), {}, {}
        self.holes, self.trades, self.reloads = [], [], 0
        self.state = None

    def take(self, batch):
        for kind, _, side, code, key, seq, _, _, _, price, size, aux in batch.records.tolist():
            if key & WHOLE_CHANNEL != WHOLE_CHANNEL:
                self.instruments[key] = batch.instrument(key)
                assert seq or kind == Kind.STATE or self.instruments[key].condition.state == State.SYNCING
            elif kind == Kind.STATE:
                self.state = State(code), Reason(aux)
            if kind in (Kind.RELOAD, Kind.RESET):
                self.levels, self.best, self.instruments = defaultdict(dict), {}, {}
                self.reloads += kind == Kind.RELOAD
            elif kind == Kind.LEVEL and size:
                self.levels[key, side][price] = size, aux
            elif kind == Kind.LEVEL:
                del self.levels[key, side][price]
            elif kind == Kind.BEST:
                self.best[key, side] = price
                assert price == self._top(key, side)
            elif kind == Kind.HOLE:
                self.holes.append(Reason(aux))
            elif kind == Kind.TRADE:
                self.trades.append(aux)

    def _top(self, key, side):
        return (max if side == Side.BID else min)(self.levels[key, side], default=NO_PRICE)

    def follow(self, reader, done):
        def caught_up():
            while batch := reader.poll():
                self.take(batch)
            return done()

        until(caught_up)

    def reach(self, reader, books):
        self.follow(reader, lambda: self.state[0] == State.LIVE and self.books() == books)

    def books(self):
        return sorted(
            (book.symbol, Side(side).name.lower(), book.scale.price(price), book.scale.size(size), orders)
            for (key, side), levels in self.levels.items()
            for book in [self.instruments[key]]
            for price, (size, orders) in levels.items()
        )
