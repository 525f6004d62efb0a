// The symbol list. The gateway does the searching, so the page holds one screenful of any number.

import { remember, setting } from "./address.js";
import { byId, setRows, setText } from "./dom.js";
import { grouped } from "./format.js";
import { query } from "./gateway.js";

const LISTED = 100;
const REFRESH_MS = 2_000;

const input = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("symbols");
/** @type {{ symbol: string, state: string, status: string }[]} */
let instruments = [];
let cursor = 0;
let latest = Promise.resolve();

function draw() {
  setRows(list, instruments.map(({ symbol, state, status }, i) => ({
    className: [symbol === setting("symbol") && "chosen", i === cursor && "cursor", state !== "live" && "doubtful"].filter(Boolean).join(" "),
    cells: [symbol, state !== "live" ? state : ["trading", "unknown"].includes(status) ? "" : status],
  })));
}

/** @param {string} search */
async function find(search) {
  const answer = await query("instruments", { search, limit: String(LISTED) });
  if (search !== input.value.trim() || answer.failure) return;
  instruments = answer.instruments;
  setText(byId("matches"), `${instruments.length}${answer.more ? "+" : ""} of ${grouped(answer.total)} symbols`);
  if (!setting("symbol") && !search) choose(0);
  draw();
}

/** @param {number} index */
function choose(index) {
  if (!instruments[index]) return;
  cursor = index;
  remember("symbol", instruments[index].symbol);
}

/** @param {KeyboardEvent} event */
async function steer(event) {
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    cursor = Math.max(Math.min(cursor + (event.key === "ArrowDown" ? 1 : -1), instruments.length - 1), 0);
    draw();
    list.children[cursor]?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter") {
    await latest; // a fast typist is ahead of the list
    choose(cursor);
    input.select();
  } else if (event.key === "Escape") {
    input.value = "";
    searchAgain();
    input.blur();
  }
}

function searchAgain() {
  cursor = 0;
  latest = find(input.value.trim());
}

export function showSearch() {
  input.oninput = searchAgain;
  input.onkeydown = steer;
  list.onclick = ({ target }) => choose([...list.children].findIndex((row) => row.contains(/** @type {Node} */ (target))));
  addEventListener("hashchange", draw);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  searchAgain();
  setInterval(() => find(input.value.trim()), REFRESH_MS);
}
