"""Times the reader alone on a replay that waits for it, or on what a held ring has since its snapshots."""

import argparse
import time

from twinfeed import Kind, Reader

SHORT_BATCH = 1024
LONGEST_SHORT_RUN = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ring")
    parser.add_argument("symbols", nargs="*")
    parser.add_argument("--pause", type=float, default=0.02, help="seconds to let the writer get ahead when idle")
    parser.add_argument("--quiet", type=float, default=2, help="seconds without a record that end the run")
    arguments = parser.parse_args()

    records = batches = holes = short_run = busy_ns = 0
    with Reader(arguments.ring, symbols=arguments.symbols, wait=None) as reader:
        last_record = time.monotonic()
        while not reader.writer_gone and time.monotonic() - last_record < arguments.quiet:
            started_ns = time.perf_counter_ns()
            batch = reader.poll()
            busy_ns += time.perf_counter_ns() - started_ns
            if batch is not None:
                records, batches, last_record = records + len(batch.records), batches + 1, time.monotonic()
                holes += int((batch.records["kind"] == int(Kind.HOLE)).sum())
            # A reader that keeps up gets tiny batches, which would measure the writer's pace.
            short_run = short_run + 1 if batch is None or len(batch.records) < SHORT_BATCH else 0
            if batch is None or short_run == LONGEST_SHORT_RUN:
                short_run = 0
                time.sleep(arguments.pause)
    print(f"{records} records in {batches} batches, {holes} holes")
    print(f"{busy_ns / 1e9:.3f} s in the reader: {records * 1e3 / busy_ns:.1f} M records/s")


if __name__ == "__main__":
    main()
