// Each feed's health. Rates are differences between two readings of the counters.

import { byId, setRows, setText } from "./dom.js";
import { NONE, duration, grouped, words } from "./format.js";
import { query } from "./gateway.js";

const REFRESH_MS = 1_000;

/** @typedef {{ time: string, feeds: Record<string, any>[] }} Status */

/**
 * @param {number} now
 * @param {number | undefined} before
 * @param {number} seconds
 */
function rate(now, before, seconds) {
  return before === undefined || now < before ? NONE : grouped(Math.round((now - before) / seconds));
}

/**
 * @param {Record<string, any> | undefined} line
 * @param {Record<string, any> | undefined} before
 * @param {number} seconds
 */
function lineCells(line, before, seconds) {
  if (!line) return [NONE, NONE];
  const due = line.won + line.duplicates + line.missed;
  return [line.healthy ? rate(line.packets, before?.packets, seconds) : "SILENT", due ? `${((100 * line.missed) / due).toFixed(3)}%` : NONE];
}

/**
 * @param {Status} status
 * @param {Status | undefined} earlier
 */
function draw(status, earlier) {
  const seconds = (Number(status.time) - Number(earlier?.time)) / 1e9;
  setRows(byId("feeds"), status.feeds.map((feed) => {
    const before = earlier?.feeds.find(({ name }) => name === feed.name);
    const lines = Object.values(feed.lines ?? {});
    const well = feed.state === "live" && !feed.lagging && !feed.doubtful_books && lines.every((line) => line.healthy);
    return {
      className: well ? "well" : "unwell",
      cells: [
        `${feed.name} (${feed.protocol})`,
        [feed.state, feed.reason && words(feed.reason), feed.lagging && "lagging"].filter(Boolean).join(", "),
        rate(feed.messages, before?.messages, seconds),
        ...["a", "b"].flatMap((name) => lineCells(feed.lines?.[name], before?.lines?.[name], seconds)),
        ...[feed.gaps, feed.retransmits, feed.snapshots, feed.failed_recoveries, feed.lost, feed.doubtful_books].map(grouped),
        feed.last_recovery_ns ? duration(feed.last_recovery_ns) : NONE,
      ],
    };
  }));
}

/** @param {Status} [earlier] */
export async function showHealth(earlier) {
  const status = await query("status");
  const trouble = status.failure ?? (status.feeds.length ? "" : "Waiting for a handler");
  setText(byId("trouble"), trouble);
  if (status.failure) setRows(byId("feeds"), []);
  else draw(status, earlier);
  setTimeout(showHealth, REFRESH_MS, status.failure ? undefined : status);
}
