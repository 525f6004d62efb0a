// The depth chart: the size on offer up to each price.

import { compact, grouped } from "./format.js";
import { COLOURS, Plot, linear, roundUp, ticks } from "./plot.js";

const LEVELS = 50;

/** @param {import("./client.js").Level[]} levels */
function accumulate(levels) {
  let total = 0;
  return levels.map(([price, size]) => ({ price: Number(price), total: (total += Number(size)) }));
}

/**
 * @param {import("./client.js").Book} book
 * @param {import("./format.js").Column} prices
 */
export function drawDepth(book, prices) {
  const plot = new Plot("depth-chart");
  const bids = accumulate(book.levels("bids", LEVELS));
  const asks = accumulate(book.levels("asks", LEVELS));
  const sides = [bids, asks].filter((side) => side.length);
  if (!sides.length) return plot.sayEmpty("No orders");

  const tick = 10 ** -prices.places;
  const middle = sides.reduce((sum, side) => sum + side[0].price, 0) / sides.length;
  // Round bounds keep the axes still, and a stub quote far from the market does not flatten the rest.
  const distances = sides.map((side) => Math.abs(side[Math.floor(side.length * 0.7)].price - middle));
  const reach = roundUp(Math.max(...distances, 2 * tick));
  const inView = sides.flat().filter(({ price }) => Math.abs(price - middle) <= reach * 1.001);
  const top = roundUp(Math.max(...inView.map(({ total }) => total)));
  const x = linear(middle - reach, middle + reach, 0, plot.width);
  const y = linear(0, top, plot.height, 10);
  for (const size of ticks(0, top, plot.height / 35)) plot.ruleAcross(y(size), compact(size));
  for (const price of ticks(middle - reach, middle + reach, plot.width / 80, tick)) {
    plot.ruleDown(x(price), grouped(price.toFixed(prices.places)));
  }
  /**
   * @param {typeof bids} side
   * @param {number} beyond Where the total runs on to, if these are all the levels.
   */
  const place = (side, beyond) => {
    const points = side.map(({ price, total }) => ({ x: x(price), y: y(total) }));
    return side.length && side.length < LEVELS ? [...points, { x: beyond, y: 0 }] : points;
  };
  drawSteps(plot, place(bids, -Infinity), COLOURS.up);
  drawSteps(plot, place(asks, Infinity), COLOURS.down);
}

/**
 * @param {Plot} plot
 * @param {{ x: number, y: number }[]} points
 * @param {string} colour
 */
function drawSteps({ pen, width, height }, points, colour) {
  const outline = new Path2D();
  let last = { x: 0, y: height };
  for (const point of points) {
    const x = Math.min(Math.max(point.x, 0), width);
    outline.lineTo(x, last.y);
    last = { x, y: point.y };
    if (x !== point.x) break;
    outline.lineTo(x, point.y);
  }
  pen.strokeStyle = pen.fillStyle = colour;
  pen.stroke(outline);
  outline.lineTo(last.x, height);
  pen.globalAlpha = 0.14;
  pen.fill(outline);
  pen.globalAlpha = 1;
}
