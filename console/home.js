// The first page: each container and the start of what it holds.

import { listContainers, listEntries } from "./api.js";
import { h } from "./dom.js";
import { entryLink } from "./files.js";
import { linkTo } from "./route.js";
import { sampleOffer } from "./sample.js";

const SHOWN_ENTRIES = 8;

/** @param {AbortSignal} signal */
export async function homeView(signal) {
  const names = await listContainers(signal);
  const pages = await Promise.all(names.map((name) => listEntries([name], SHOWN_ENTRIES, signal)));
  if (pages.every((page) => !page.Entries.length)) return sampleOffer(names);

  const cards = pages.map(({ Entries, More }, index) => {
    const route = { path: [names[index]], view: "files" };
    return h(
      "section",
      { class: "panel" },
      h("h2", {}, h("a", { href: linkTo(route) }, names[index])),
      h(
        "ul",
        {},
        ...Entries.map((entry) => h("li", {}, entryLink(route, entry))),
        More && h("li", {}, h("a", { class: "muted", href: linkTo(route) }, "More…")),
        !Entries.length && h("li", { class: "muted" }, "Empty"),
      ),
    );
  });
  const all = h("div", { class: "cards" }, ...cards);
  return h("div", { class: "page" }, h("h1", {}, "Containers"), all);
}
