// Candles: their history from REST, kept current by the channel.

import { drawCandles } from "./candle-chart.js";
import { coveredBy } from "./client.js";
import { byId, oncePerFrame } from "./dom.js";
import { follow, load } from "./gateway.js";

export const INTERVALS = ["1m", "5m", "15m", "1h", "1d"];
const KEPT = 300;

/**
 * @param {string} symbol
 * @param {string} interval
 * @param {import("./format.js").Column} prices
 * @param {AbortSignal} signal
 */
export function showCandles(symbol, interval, prices, signal) {
  /** @type {Map<string, { candle: import("./candle-chart.js").Candle, asOf: import("./client.js").Position }>} */
  const byStart = new Map();
  /** @type {number | undefined} */
  let pointerX;

  const redraw = oncePerFrame(() => {
    const candles = [...byStart.values()].map(({ candle }) => candle).sort((a, b) => Number(a.start) - Number(b.start));
    for (const { start } of candles.splice(0, candles.length - KEPT)) byStart.delete(start);
    drawCandles(candles.filter((candle) => candle.open !== null), interval, prices, pointerX);
  }, signal);

  /**
   * History and frames travel apart, so either may be the older.
   * @param {import("./candle-chart.js").Candle} candle
   * @param {import("./client.js").Position} asOf
   */
  const take = (candle, asOf) => {
    const held = byStart.get(candle.start)?.asOf;
    if (!coveredBy(asOf, held) || asOf.seq === held?.seq) byStart.set(candle.start, { candle, asOf });
    redraw();
  };

  follow(`candles${interval}:${symbol}`, signal, {
    onFrame: (frame) => frame.candle && take(frame.candle, frame),
    onStart: () => {
      byStart.clear();
      redraw();
      load("candles", { symbol, interval, limit: String(KEPT) }, signal, (history) => {
        for (const candle of history.candles) take(candle, history);
      });
    },
  });
  for (const type of /** @type {const} */ (["pointermove", "pointerleave"])) {
    byId("candle-chart").addEventListener(type, (event) => {
      pointerX = type === "pointermove" ? event.offsetX : undefined;
      redraw();
    }, { signal });
  }
}
