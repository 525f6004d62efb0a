// follow.js URL TOKEN SYMBOL answers each line of input with what the client holds.

import { createInterface } from "node:readline";
import WebSocket from "ws";
import { Client } from "../static/client.js";

const [url, token, symbol] = process.argv.slice(2);
const client = new Client(url, { token, WebSocket });
const tradeIds = [];
let mismatches = 0;
client.subscribe(`trades:${symbol}`, { onFrame: ({ trades = [] }) => tradeIds.push(...trades.map(({ id }) => id)) });
const books = ["book", "ticks"].map((kind, i) =>
  client.subscribe(`${kind}:${symbol}`, { onChange: () => (mismatches += books[i].reason === "checksum") }),
);

for await (const _ of createInterface({ input: process.stdin })) {
  const held = books.map(({ state, book }) => ({ state, bids: book.levels("bids"), asks: book.levels("asks") }));
  console.log(JSON.stringify({ books: held, tradeIds, mismatches }));
}
client.close();
