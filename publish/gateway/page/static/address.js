// The address's hash holds the token, the symbol and the interval. A browser never sends it to a server.

const settings = () => new URLSearchParams(location.hash.slice(1));

/** @param {"token" | "symbol" | "interval"} name */
export function setting(name) {
  return settings().get(name) ?? "";
}

/**
 * @param {"symbol" | "interval"} name
 * @param {string} value
 */
export function remember(name, value) {
  const next = settings();
  next.set(name, value);
  location.replace(`#${next}`);
}
