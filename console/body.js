// An object's body: its start as text, and a download.

import { objectUrl, request } from "./api.js";
import { h } from "./dom.js";
import { bytes } from "./format.js";
import { announce, button } from "./widgets.js";

/** @import { Path } from "./api.js" */

const SHOWN_BYTES = 64 * 1024;

/**
 * Null unless the bytes are UTF-8 text, whose last character may be cut short.
 * @param {ArrayBuffer} start
 */
function asText(start) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(start, { stream: true });
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}

/**
 * A link cannot send the key, so the bytes pass through the page. They keep the server's
 * application/octet-stream, which a browser never shows.
 * @param {Path} path
 */
async function download(path) {
  const href = URL.createObjectURL(await (await request(objectUrl(path))).blob());
  h("a", { href, download: path.at(-1) }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {Path} path
 * @param {number} size
 * @param {AbortSignal} signal
 */
export async function bodySection(path, size, signal) {
  const headers = { Range: `bytes=0-${SHOWN_BYTES - 1}` };
  const text = asText(await (await request(objectUrl(path), { headers, signal })).arrayBuffer());
  const cut = size > SHOWN_BYTES && text !== null && `The first ${bytes(SHOWN_BYTES)} are shown.`;
  const click = () => download(path).catch((error) => announce(error.message));
  return h(
    "section",
    { "aria-label": "Body" },
    h("div", { class: "bar" }, h("h3", {}, `Body, ${bytes(size)}`), button("Download", { click })),
    text !== null && h("pre", { tabindex: 0 }, text),
    h("p", { class: "muted" }, text === null ? "It is not text." : cut),
  );
}
