// Keeps a view current by asking again and again, and says so when it no longer is.

import { pause, pollSignals, Refusal, serverTime } from "../server/api.js";
import { moment } from "../values/format.js";
import { fill, h } from "./dom.js";
import { refresh } from "./route.js";
import { button, messageOf, problem } from "./widgets.js";

const RETRY_MS = 1000;

/**
 * @typedef {object} Source
 * @property {(signal: AbortSignal, isLive: boolean) => Promise<string | void>} step Reads and
 *   draws. It may wait for news only if the view is live. It returns a remark if the view is
 *   behind, and is then called again at once.
 * @property {number} intervalMs The pause between other steps.
 * @property {number} patienceMs How long a step may take before the view counts as stale.
 */

/**
 * Starts to follow a source. `content` is dimmed while it is stale.
 * @param {HTMLElement} content
 * @param {Source} source
 * @param {AbortSignal} signal
 */
export function followLive(content, { step, intervalMs, patienceMs }, signal) {
  const state = h("span", { role: "status" });
  const trouble = h("div");
  let running = new AbortController();
  let lastReply = "";

  /** @type {(tone: string, text: string, note?: string) => void} */
  const report = (tone, text, note = "") => {
    state.className = `badge ${tone}`;
    if (state.textContent !== text) state.textContent = text;
    if (trouble.textContent !== note) fill(trouble, note && problem(note));
    content.classList.toggle("stale", Boolean(note));
  };

  const run = async () => {
    const stop = AbortSignal.any([signal, running.signal]);
    report("", "Connecting…");
    while (!stop.aborted) {
      const limit = AbortSignal.any([stop, AbortSignal.timeout(patienceMs)]);
      pollSignals.add(limit);
      try {
        const remark = await step(limit, state.textContent === "Live");
        if (stop.aborted) return;
        lastReply = ` What is shown is from ${moment(serverTime() * 1000)}.`;
        report(remark ? "warn" : "good", remark || "Live");
        if (!remark) await pause(intervalMs, stop);
      } catch (error) {
        if (stop.aborted) return;
        if (error instanceof Refusal && error.status < 500) {
          toggle.replaceWith(button("Start again", { id: toggle.id, click: () => refresh() }));
          return report("bad", "Stopped", messageOf(error));
        }
        report("bad", "Not live", `${messageOf(error)}${lastReply} Trying again.`);
        await pause(RETRY_MS, stop);
      }
    }
  };

  const click = () => {
    const resumes = running.signal.aborted;
    toggle.textContent = resumes ? "Pause" : "Resume";
    running.abort();
    if (!resumes) return report("", "Paused");
    running = new AbortController();
    run();
  };
  const toggle = button("Pause", { id: "pause", click });
  content.dataset.live = "";
  run();
  return { controls: h("div", { class: "buttons" }, state, toggle), trouble };
}
