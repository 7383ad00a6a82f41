// An object's body: its start as text, and a download.

import { objectUrl, request } from "../server/api.js";
import { h } from "../ui/dom.js";
import { download } from "../ui/notices.js";
import { button } from "../ui/widgets.js";
import { bytes } from "../values/format.js";
import { asText } from "../values/scalars.js";

/** @import { Path } from "../values/types.js" */

const SHOWN_BYTES = 64 * 1024;

/**
 * @param {Path} path
 * @param {number} size
 * @param {AbortSignal} signal
 */
export async function bodySection(path, size, signal) {
  const headers = { Range: `bytes=0-${SHOWN_BYTES - 1}` };
  const text = asText(await (await request(objectUrl(path), { headers, signal })).arrayBuffer());
  const cut = size > SHOWN_BYTES && text !== null && `The first ${bytes(SHOWN_BYTES)} are shown.`;
  const click = () =>
    download(path[path.length - 1], async (stop) => [
      await (await request(objectUrl(path), { signal: stop })).blob(),
    ]);
  return h(
    "section",
    { "aria-label": "Body" },
    h("div", { class: "bar" }, h("h3", {}, `Body, ${bytes(size)}`), button("Download", { click })),
    text !== null && h("pre", { tabindex: 0 }, text),
    h("p", { class: "muted" }, text === null ? "It is not text." : cut),
  );
}
