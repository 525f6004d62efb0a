// Figures are formatted as text, so that what is shown is exactly what was sent.

export const NONE = "–";

/** @param {string | number | null | undefined} decimal */
export function grouped(decimal) {
  if (decimal == null) return NONE;
  return String(decimal).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/** Pads figures to the most decimals seen so far, so that a column neither wanders nor flickers. */
export class Column {
  places = 0;

  /** @param {(string | null | undefined)[]} decimals */
  fit(decimals) {
    for (const decimal of decimals) this.places = Math.max(this.places, decimal?.split(".")[1]?.length ?? 0);
  }

  /** @param {string | null | undefined} decimal */
  format(decimal) {
    if (decimal == null) return NONE;
    const [whole, fraction = ""] = decimal.split(".");
    return grouped(this.places || fraction ? `${whole}.${fraction.padEnd(this.places, "0")}` : whole);
  }
}

/**
 * The inverse of the client's `scaled`.
 * @param {bigint} value
 */
export function unscaled(value) {
  const digits = (value < 0n ? -value : value).toString().padStart(19, "0");
  return `${value < 0n ? "-" : ""}${digits.slice(0, -18)}.${digits.slice(-18)}`.replace(/\.?0*$/, "");
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

/**
 * Rounds to a form such as 1.25M, for totals and axes.
 * @param {string | number | undefined} value
 */
export function compact(value) {
  return value === undefined ? NONE : COMPACT.format(Number(value));
}

/**
 * Splits Unix nanoseconds into parts of a UTC time.
 * @param {string} ns
 */
export function utc(ns) {
  const text = new Date(Number(BigInt(ns) / 1_000_000n)).toISOString();
  return { day: text.slice(0, 10), minute: text.slice(11, 16), second: text.slice(11, 19), milli: text.slice(11, 23) };
}

/** @param {number} ns */
export function duration(ns) {
  const minutes = Math.floor(ns / 60e9);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  if (minutes >= 1) return `${minutes} min`;
  return ns >= 1e9 ? `${(ns / 1e9).toFixed(1)} s` : `${(ns / 1e6).toFixed(1)} ms`;
}

/** @param {string} code */
export function words(code) {
  return code.replaceAll("_", " ");
}
