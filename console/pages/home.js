// The first page: each container and the start of what it holds.

import { canWrite, identity } from "../server/identity.js";
import { listContainers, listEntries } from "../server/listings.js";
import { entryLink } from "../table/files.js";
import { h } from "../ui/dom.js";
import { linkTo } from "../ui/route.js";
import { buttonLink, sectionPage } from "../ui/widgets.js";
import { sampleOffer } from "./sample.js";

const SHOWN_ENTRIES = 8;

/** @param {AbortSignal} signal */
export async function homeView(signal) {
  const names = await listContainers(signal);
  const pages = await Promise.all(names.map((name) => listEntries([name], SHOWN_ENTRIES, signal)));
  // A key for some tables sees only those, and could not load the sample.
  const isEmpty = !identity.Tables.length && pages.every((page) => !page.Entries.length);
  if (isEmpty) return sampleOffer(names);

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
  const create = canWrite() && buttonLink("New table", { path: [], form: "new-table" }, "primary");
  return sectionPage("Containers", create, all);
}
