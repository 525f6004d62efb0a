// Draws candles with their volume. An incomplete candle is dimmed.

import { byId, setText } from "./dom.js";
import { compact, grouped, utc } from "./format.js";
import { COLOURS, Plot, linear, ticks } from "./plot.js";

/** @typedef {Record<"start" | "open" | "high" | "low" | "close" | "volume", string> & { incomplete?: boolean }} Candle */

const SLOT_PX = 10;
const BODY_PX = 7;
const VOLUME_SHARE = 0.15;

/** @param {Candle} candle */
const colourOf = (candle) => (Number(candle.close) < Number(candle.open) ? COLOURS.down : COLOURS.up);

/**
 * @param {Candle[]} all Oldest first.
 * @param {string} interval
 * @param {import("./format.js").Column} prices
 * @param {number | undefined} pointerX
 */
export function drawCandles(all, interval, prices, pointerX) {
  const plot = new Plot("candle-chart");
  const candles = all.slice(-Math.max(Math.floor(plot.width / SLOT_PX) - 1, 1));
  const last = candles.at(-1);
  if (!last) {
    setText(byId("candle-legend"), "");
    return plot.sayEmpty("No trades yet");
  }

  prices.fit(candles.flatMap(({ high, low }) => [high, low]));
  const tick = 10 ** -prices.places;
  const low = Math.min(...candles.map((candle) => Number(candle.low))) - tick;
  const high = Math.max(...candles.map((candle) => Number(candle.high))) + tick;
  const mostVolume = Math.max(...candles.map((candle) => Number(candle.volume))) || 1;
  const y = linear(low, high, plot.height * (1 - VOLUME_SHARE) - 10, 12);
  /** @param {number} i */
  const x = (i) => Math.round(plot.width) - (candles.length - i) * SLOT_PX;
  /** @param {Candle} candle */
  const when = (candle) => utc(candle.start)[interval === "1d" ? "day" : "minute"];

  for (const price of ticks(low, high, plot.height / 40, tick)) {
    const underFlag = Math.abs(y(price) - y(Number(last.close))) < 14;
    plot.ruleAcross(y(price), underFlag ? "" : grouped(price.toFixed(prices.places)));
  }
  candles.forEach((candle, i) => {
    if ((all.length - candles.length + i) % 10 === 0) plot.ruleDown(x(i), when(candle));
  });
  const pointed = candles.findIndex((_, i) => pointerX !== undefined && Math.abs(x(i) - pointerX) <= SLOT_PX / 2);
  if (pointed >= 0) plot.fill(COLOURS.faint, [x(pointed) - SLOT_PX / 2, 0, SLOT_PX + 1, plot.height], 0.2);

  candles.forEach((candle, i) => {
    const [open, close, top, bottom] = [candle.open, candle.close, candle.high, candle.low].map((price) => y(Number(price)));
    const left = x(i) - (BODY_PX - 1) / 2;
    const volume = Math.round((Number(candle.volume) / mostVolume) * plot.height * VOLUME_SHARE);
    const opacity = candle.incomplete ? 0.45 : 1;
    plot.fill(colourOf(candle), [left, plot.height - volume, BODY_PX, volume], 0.25);
    plot.fill(colourOf(candle), [x(i), top, 1, bottom - top], opacity);
    plot.fill(colourOf(candle), [left, Math.min(open, close), BODY_PX, Math.abs(open - close)], opacity);
  });
  plot.flag(y(Number(last.close)), prices.format(last.close), colourOf(last));

  const told = candles[pointed] ?? last;
  const [open, top, bottom, close] = [told.open, told.high, told.low, told.close].map((price) => prices.format(price));
  const doubt = told.incomplete ? " incomplete" : "";
  setText(byId("candle-legend"), `${when(told)}${doubt}  O ${open}  H ${top}  L ${bottom}  C ${close}  V ${compact(told.volume)}`);
}
