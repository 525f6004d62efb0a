// What the two charts share. Floats serve here only to place pixels and label axes.

import { byId } from "./dom.js";

const RIGHT_AXIS_PX = 76;
const BOTTOM_AXIS_PX = 20;

const style = getComputedStyle(document.documentElement);
/** @param {string} name */
const token = (name) => style.getPropertyValue(`--${name}`);

export const COLOURS = { up: token("up"), down: token("down"), grid: token("grid"), faint: token("faint"), panel: token("panel") };
const FONT = `11px ${token("figures")}`;

/**
 * Returns the function that maps one range onto another.
 * @param {number} low
 * @param {number} high
 * @param {number} from
 * @param {number} to
 * @returns {(value: number) => number}
 */
export function linear(low, high, from, to) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

/**
 * Returns the least of 1, 2 and 5 times a power of ten that is not below the value.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/**
 * Returns at most about count round values in a range.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
export function ticks(low, high, count, finest = 0) {
  const step = Math.max(roundUp((high - low) / Math.max(count, 1)), finest);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** A cleared canvas, measured in CSS pixels without its axes. */
export class Plot {
  /** @param {string} id */
  constructor(id) {
    const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    const { clientWidth, clientHeight } = canvas;
    const size = { width: Math.round(clientWidth * devicePixelRatio), height: Math.round(clientHeight * devicePixelRatio) };
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, clientWidth, clientHeight);
    this.pen.font = FONT;
    this.pen.textBaseline = "middle";
    this.width = clientWidth - RIGHT_AXIS_PX;
    this.height = clientHeight - BOTTOM_AXIS_PX;
  }

  /**
   * Fills a rectangle on whole pixels.
   * @param {string} colour
   * @param {[x: number, y: number, width: number, height: number]} box
   */
  fill(colour, [x, y, width, height], opacity = 1) {
    this.pen.fillStyle = colour;
    this.pen.globalAlpha = opacity;
    this.pen.fillRect(Math.round(x), Math.round(y), Math.max(Math.round(width), 1), Math.max(Math.round(height), 1));
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {CanvasTextAlign} align
   */
  write(text, x, y, align, colour = COLOURS.faint) {
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  /** @param {string} text */
  sayEmpty(text) {
    this.write(text, (this.width + RIGHT_AXIS_PX) / 2, this.height / 2, "center");
  }

  /**
   * @param {number} y
   * @param {string} label
   */
  ruleAcross(y, label) {
    this.fill(COLOURS.grid, [0, y, this.width, 1]);
    this.write(label, this.width + 6, y, "left");
  }

  /**
   * @param {number} x
   * @param {string} label
   */
  ruleDown(x, label) {
    if (x < this.pen.measureText(label).width / 2) return;
    this.fill(COLOURS.grid, [x, 0, 1, this.height]);
    this.write(label, x, this.height + BOTTOM_AXIS_PX / 2, "center");
  }

  /**
   * Marks a value on the right axis.
   * @param {number} y
   * @param {string} label
   * @param {string} colour
   */
  flag(y, label, colour) {
    this.fill(colour, [0, y, this.width, 1], 0.35);
    this.fill(colour, [this.width, y - 8, RIGHT_AXIS_PX, 16]);
    this.write(label, this.width + 6, y, "left", COLOURS.panel);
  }
}
