// The 24-hour line.

import { byId, oncePerFrame, setText } from "./dom.js";
import { NONE, compact, duration, grouped, utc } from "./format.js";
import { follow } from "./gateway.js";

const PRICES = ["last", "open", "high", "low"];

/**
 * @param {string} symbol
 * @param {import("./format.js").Column} prices
 * @param {AbortSignal} signal
 */
export function showTicker(symbol, prices, signal) {
  /** @type {Record<string, any>} */
  let ticker = {};
  const redraw = oncePerFrame(() => draw(ticker, prices), signal);
  follow(`ticker:${symbol}`, signal, {
    onFrame: (frame) => {
      ticker = frame;
      redraw();
    },
  });
}

/**
 * @param {Record<string, any>} ticker
 * @param {import("./format.js").Column} prices
 */
function draw(ticker, prices) {
  prices.fit(PRICES.map((name) => ticker[name]));
  for (const name of PRICES) setText(byId(name), prices.format(ticker[name]));
  for (const name of ["volume", "turnover"]) setText(byId(name), compact(ticker[name]));
  setText(byId("trades"), grouped(ticker.trades));

  const change = Number(ticker.change ?? 0);
  const sign = change > 0 ? "+" : "";
  const percent = Number(ticker.open) > 0 ? `  ${sign}${((100 * change) / Number(ticker.open)).toFixed(2)}%` : "";
  setText(byId("change"), sign + prices.format(ticker.change) + percent);
  byId("change").className = change > 0 ? "up" : change < 0 ? "down" : "";

  const timed = Number(ticker.from) > 0 && Number(ticker.to) > 0;
  setText(byId("span"), timed ? duration(Number(ticker.to) - Number(ticker.from)) : NONE);
  setText(byId("span-name"), ticker.incomplete ? "Incomplete" : "Covers");
  byId("span-name").className = ticker.incomplete ? "warn" : "";
  setText(byId("clock"), timed ? `${utc(ticker.to).day} ${utc(ticker.to).second} UTC` : "");
}
