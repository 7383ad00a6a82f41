// The header's sign that a request is waiting for its reply, and for how long.

import { isWaiting } from "../server/api.js";
import { part } from "./dom.js";

const TICK_MS = 250;

let ticker = 0;

export function showWaiting() {
  if (ticker) return;
  const started = performance.now();
  ticker = setInterval(() => {
    const seconds = Math.floor((performance.now() - started) / 1000);
    part("waiting").textContent = `Waiting for the server${seconds ? `, ${seconds} s` : "…"}`;
    part("waiting").hidden = !isWaiting();
    if (isWaiting()) return;
    clearInterval(ticker);
    ticker = 0;
  }, TICK_MS);
}
