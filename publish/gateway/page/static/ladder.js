// The depth ladder: asks above the spread and bids below, with the spread held in the middle.

import { scaled } from "./client.js";
import { byId, setRows, setText } from "./dom.js";
import { NONE, unscaled } from "./format.js";

const ROW_PX = 19;

/** @type {WeakSet<import("./client.js").Book>} */
const withImplied = new WeakSet();

/** @typedef {{ price: string, rank: bigint, size?: string, implied?: string }} Rung */

/**
 * Merges a side's own and implied levels, best first.
 * @param {import("./client.js").Book} book
 * @param {"bids" | "asks"} side
 * @param {number} count
 */
function rungs(book, side, count) {
  /** @type {Map<string, Rung>} */
  const byPrice = new Map();
  /** @param {string} price */
  const at = (price) => {
    const rung = byPrice.get(price) ?? { price, rank: side === "bids" ? -scaled(price) : scaled(price) };
    byPrice.set(price, rung);
    return rung;
  };
  for (const [price, size] of book.levels(side, count)) at(price).size = size;
  for (const [price, size] of book.levels(`implied_${side}`, count)) at(price).implied = size;
  return [...byPrice.values()].sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, count);
}

/**
 * @param {import("./client.js").Book} book
 * @param {import("./format.js").Column} prices
 * @param {import("./format.js").Column} sizes
 */
export function drawLadder(book, prices, sizes) {
  const count = Math.floor(byId("asks").clientHeight / ROW_PX);
  const sides = { bids: rungs(book, "bids", count), asks: rungs(book, "asks", count) };
  const all = [...sides.bids, ...sides.asks];
  prices.fit(all.map((rung) => rung.price));
  sizes.fit(all.flatMap((rung) => [rung.size, rung.implied]));
  const largest = Math.max(...all.map((rung) => Number(rung.size ?? 0))) || 1;
  // Once it has appeared for a symbol the column stays, so that the others do not jump.
  if (all.some((rung) => rung.implied)) withImplied.add(book);
  byId("ladder").classList.toggle("with-implied", withImplied.has(book));

  for (const [side, levels] of Object.entries(sides)) {
    let total = 0n;
    setRows(byId(side), levels.map(({ price, size, implied }) => {
      total += scaled(size ?? "0");
      const cells = [prices.format(price), size ? sizes.format(size) : "", implied ? sizes.format(implied) : "", sizes.format(unscaled(total))];
      return { cells, bar: Number(size ?? 0) / largest };
    }));
  }
  drawSpread(book, prices);
}

/**
 * @param {import("./client.js").Book} book
 * @param {import("./format.js").Column} prices
 */
function drawSpread(book, prices) {
  const [bid] = book.levels("bids", 1);
  const [ask] = book.levels("asks", 1);
  const spread = bid && ask ? scaled(ask[0]) - scaled(bid[0]) : undefined;
  const crossed = spread !== undefined && spread <= 0n;
  const name = !crossed ? "Spread" : spread === 0n ? "Locked" : "Crossed";
  byId("spread").classList.toggle("crossed", crossed);
  setText(byId("spread"), `${name} ${spread === undefined ? NONE : prices.format(unscaled(spread))}`);
}
