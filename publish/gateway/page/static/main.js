// Points each panel at the symbol that the address names.

import { remember, setting } from "./address.js";
import { INTERVALS, showCandles } from "./candles.js";
import { drawDepth } from "./depth-chart.js";
import { byId, element, oncePerFrame, setText } from "./dom.js";
import { Column } from "./format.js";
import { follow, token } from "./gateway.js";
import { showHealth } from "./health.js";
import { drawLadder } from "./ladder.js";
import { showSearch } from "./search.js";
import { showTradingStatus, showTrust } from "./standing.js";
import { showTape } from "./tape.js";
import { showTicker } from "./ticker.js";

let shown = { symbol: "", panels: new AbortController(), prices: new Column() };
let candles = new AbortController();

/** @param {string} symbol */
function showSymbol(symbol) {
  shown.panels.abort();
  shown = { symbol, panels: new AbortController(), prices: new Column() };
  const { prices, panels: { signal } } = shown;
  const sizes = new Column();
  document.title = `${symbol} · twinfeed`;
  setText(byId("symbol"), symbol);

  const redraw = oncePerFrame(() => {
    drawLadder(depth.book, prices, sizes);
    drawDepth(depth.book, prices);
    showTrust(depth);
  }, signal);
  const depth = follow(`book:${symbol}`, signal, { onChange: redraw });
  showTradingStatus(symbol, signal);
  showTicker(symbol, prices, signal);
  showTape(symbol, signal);
}

function followAddress() {
  if (setting("token") !== token) return location.reload();
  const symbol = setting("symbol");
  const interval = INTERVALS.find((name) => name === setting("interval")) ?? INTERVALS[0];
  for (const button of byId("intervals").children) button.ariaPressed = String(button.textContent === interval);
  if (!symbol) return;
  if (symbol !== shown.symbol) showSymbol(symbol);
  candles.abort();
  candles = new AbortController();
  showCandles(symbol, interval, shown.prices, candles.signal);
}

for (const interval of INTERVALS) {
  byId("intervals").appendChild(element("button", "", interval)).onclick = () => remember("interval", interval);
}
addEventListener("hashchange", followAddress);
followAddress();
showSearch();
showHealth();
