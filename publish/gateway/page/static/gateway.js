// The page's way to the gateway that served it.

import { setting } from "./address.js";
import { Client } from "./client.js";

const RETRY_MS = 2_000;
const QUERY_TIMEOUT_MS = 5_000;

export const token = setting("token");

const socketUrl = new URL("v1/ws", location.href);
socketUrl.protocol = socketUrl.protocol.replace("http", "ws");
const client = new Client(socketUrl.href, { token });

/**
 * Subscribes until the signal aborts.
 * @param {string} channel
 * @param {AbortSignal} signal
 * @param {import("./client.js").Listener} listener
 */
export function follow(channel, signal, listener) {
  signal.addEventListener("abort", () => client.unsubscribe(channel));
  return client.subscribe(channel, listener);
}

/**
 * Resolves to the answer, or to `{ failure }` with the cause in words.
 * @param {string} path
 * @param {Record<string, string>} parameters
 * @returns {Promise<any>}
 */
export async function query(path, parameters = {}) {
  try {
    const response = await fetch(`v1/${path}?${new URLSearchParams(parameters)}`, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(QUERY_TIMEOUT_MS),
    });
    if (response.status === 401) return { failure: "This gateway needs a valid token: open /#token=TOKEN" };
    const answer = await response.json();
    return response.ok ? answer : { failure: answer.error.message };
  } catch {
    return { failure: "The gateway does not answer" };
  }
}

/**
 * Asks until there is an answer, since a book that is syncing has none yet.
 * @param {string} path
 * @param {Record<string, string>} parameters
 * @param {AbortSignal} signal
 * @param {(answer: any) => void} take
 */
export async function load(path, parameters, signal, take) {
  if (signal.aborted) return;
  const answer = await query(path, parameters);
  if (answer.failure) setTimeout(() => load(path, parameters, signal, take), RETRY_MS);
  else if (!signal.aborted) take(answer);
}
