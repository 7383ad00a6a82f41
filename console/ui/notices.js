// Notices lie above every view and the drawer, so work shows how it ended wherever the user is.

import { isRefusal, isUncertain } from "../server/api.js";
import { oneLine } from "../values/format.js";
import { h, part, refill } from "./dom.js";
import { storeChanged } from "./route.js";
import { button, messageOf } from "./widgets.js";

/** @import { Attributes, Child } from "./dom.js" */

const SUCCESS_MS = 6000;

/**
 * What a notice says of a piece of work, such as "Saving a", "Saved a" and "Could not save a".
 * @typedef {{doing: string, done: string, failed: string}} Words
 */

const VERBS = {
  bring: ["Bringing", "Brought"],
  create: ["Creating", "Created"],
  delete: ["Deleting", "Deleted"],
  drop: ["Dropping", "Dropped"],
  load: ["Loading", "Loaded"],
  revoke: ["Revoking", "Revoked"],
  save: ["Saving", "Saved"],
  turn: ["Turning", "Turned"],
};

/**
 * @param {keyof typeof VERBS} verb
 * @param {string} what
 * @returns {Words}
 */
export function wordsFor(verb, what) {
  const [doing, done] = VERBS[verb];
  return {
    doing: `${doing} ${what}`,
    done: `${done} ${what}`,
    failed: `Could not ${verb} ${what}`,
  };
}

let unfinished = 0;
/** Whether closing the tab would leave some work without an outcome. */
export const hasUnfinishedWork = () => unfinished > 0;

export class Notice {
  #element = h("div");
  #text = h("p");

  /**
   * @param {string} kind
   * @param {string} text
   * @param {Child[]} actions
   */
  #show(kind, text, actions) {
    this.#element.className = `notice ${kind}`;
    this.#element.role = kind === "bad" ? "alert" : null;
    this.#text.className = kind === "busy" ? "spinning" : "";
    this.#text.textContent = text;
    const buttons = actions.some(Boolean) && h("div", { class: "buttons" }, ...actions);
    refill(this.#element, this.#text, buttons);
    if (!this.#element.isConnected) part("notices").append(this.#element);
    return this;
  }

  /**
   * @param {string} text
   * @param {Child[]} actions
   */
  wait(text, ...actions) {
    return this.#show("busy", `${text}…`, actions);
  }

  /** @param {string} text Replaces that of a notice which waits. */
  progress(text) {
    this.#text.textContent = `${text}…`;
  }

  /** @param {string} text Shown for a moment. */
  succeed(text) {
    for (const earlier of part("notices").querySelectorAll(".good")) earlier.remove();
    setTimeout(() => this.close(), SUCCESS_MS);
    return this.#show("good", text, []);
  }

  /**
   * Stays until it is dismissed, or until one of its own actions closes it.
   * @param {string} text
   * @param {Child[]} actions
   */
  fail(text, ...actions) {
    const dismiss = button("Dismiss", { click: () => this.close() });
    return this.#show("bad", text, actions.length ? actions : [dismiss]);
  }

  /**
   * Stays until one of its actions closes it.
   * @param {string} text
   * @param {Child[]} actions
   */
  remind(text, ...actions) {
    return this.#show("warn", text, actions);
  }

  close() {
    refill(this.#element);
    this.#element.remove();
  }
}

/** @param {string} text */
export const announce = (text) => new Notice().succeed(text);

/**
 * Asks before the tab closes until the work has ended.
 * @template T
 * @param {() => Promise<T>} work
 */
export async function guarded(work) {
  ++unfinished;
  try {
    return await work();
  } finally {
    --unfinished;
  }
}

/**
 * @param {Words} words
 * @param {unknown} error
 */
export const writeFailure = ({ doing, failed }, error) =>
  isUncertain(error)
    ? `${doing} got no reply, so it may or may not have taken effect.`
    : `${failed}. ${messageOf(error)}`;

/**
 * A button that writes something, with a notice from start to end.
 * @param {string} label
 * @param {Attributes} attributes
 * @param {Words & {question?: string}} words With what to ask first.
 * @param {() => Promise<unknown>} work
 */
export function writeButton(label, attributes, words, work) {
  const click = async () => {
    if (element.ariaDisabled || (words.question && !confirm(words.question))) return;
    element.ariaDisabled = "true";
    const notice = new Notice().wait(words.doing);
    try {
      await guarded(work);
      notice.succeed(words.done);
      storeChanged();
    } catch (error) {
      notice.fail(writeFailure(words, error));
      if (isUncertain(error) || isRefusal(error, 404)) storeChanged();
    }
    element.ariaDisabled = null;
  };
  const element = button(label, { ...attributes, click });
  return element;
}

/**
 * Builds a file and hands it to the browser, with a notice that can cancel it. A link cannot send
 * the key, so the bytes pass through the page. Their type is one that a browser never shows.
 * @param {string} name
 * @param {(signal: AbortSignal, progress: (text: string) => void) => Promise<BlobPart[]>} read
 */
export async function download(name, read) {
  const stop = new AbortController();
  const doing = `Downloading ${oneLine(name)}`;
  const notice = new Notice().wait(doing, button("Cancel", { click: () => stop.abort() }));
  try {
    const progress = (/** @type {string} */ text) => notice.progress(`${doing}: ${text}`);
    const parts = await guarded(() => read(stop.signal, progress));
    const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
    notice.succeed(`Downloaded ${oneLine(name)}`);
  } catch (error) {
    if (stop.signal.aborted) notice.succeed("Cancelled the download");
    else notice.fail(`Could not download ${oneLine(name)}. ${messageOf(error)}`);
  }
}

/**
 * Selects an element's text and copies it. Only HTTPS and loopback pages have a clipboard.
 * @param {HTMLElement} element
 */
export async function copyText(element) {
  getSelection()?.selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(element.textContent ?? "");
    getSelection()?.removeAllRanges();
    announce("Copied");
  } catch {
    announce("Selected: press Ctrl+C or ⌘C to copy");
  }
}
