// How far the book can be trusted and, apart from that, whether the venue is trading.

import { byId, setText } from "./dom.js";
import { words } from "./format.js";
import { follow } from "./gateway.js";

/** @type {Record<string, string>} */
const WARNINGS = {
  partial: "This book is unproven and may lack levels.",
  stale: "This book is behind the market.",
  syncing: "There is no book yet.",
  lagging: "The handler is working through a backlog.",
  disconnected: "The gateway is out of reach, and these figures are frozen. Reconnecting.",
  unavailable: "The gateway does not serve this symbol.",
};

/** @param {import("./client.js").Subscription} depth */
function trustIn({ state, reason, lagging }) {
  if (reason === "disconnected") return reason;
  if (reason?.endsWith("_symbol")) return "unavailable";
  return state === "live" && lagging ? "lagging" : state;
}

/** @param {import("./client.js").Subscription} depth */
export function showTrust(depth) {
  const trust = trustIn(depth);
  const cause = depth.reason && depth.reason !== trust ? ` Cause: ${words(depth.reason)}.` : "";
  if (document.body.dataset.trust !== trust) document.body.dataset.trust = trust;
  setText(byId("trust"), trust);
  setText(byId("warning"), trust === "live" ? "" : (WARNINGS[trust] ?? "") + cause);
}

/**
 * @param {string} symbol
 * @param {AbortSignal} signal
 */
export function showTradingStatus(symbol, signal) {
  /** @param {Record<string, any>} frame */
  const show = ({ status = "unknown", phase = "unknown" }) => {
    document.body.dataset.status = status;
    setText(byId("status"), [...new Set([status, phase])].filter((word) => word !== "unknown").map(words).join(" · "));
  };
  show({});
  follow(`status:${symbol}`, signal, { onFrame: show });
}
