// A directory's heading and tabs.

import { call } from "../server/api.js";
import { canWrite, opens } from "../server/identity.js";
import { listEntries } from "../server/listings.js";
import { shapeOf, streamAt, tableOf } from "../server/tables.js";
import { h } from "../ui/dom.js";
import { shownDrawer } from "../ui/drawer.js";
import { wordsFor, writeButton } from "../ui/notices.js";
import { currentRoute, linkTo, refresh, withQuery } from "../ui/route.js";
import { buttonLink } from "../ui/widgets.js";
import { oneLine, pathText, plural } from "../values/format.js";
import { changesView } from "./changes.js";
import { definitionLine, factLine } from "./definition.js";
import { filesView } from "./files.js";
import { indexesView } from "./indexes.js";
import { itemsView } from "./items.js";
import { layoutView } from "./layout.js";
import { recordsView } from "./records.js";
import { summaryView } from "./summary.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Route } from "../ui/route.js" */
/** @import { Path, Shape, Stream } from "../values/types.js" */

/** @typedef {(route: Route, shape: Shape, signal: AbortSignal) => Child[] | Promise<Child[]>} Tab */

/** @type {Record<string, {label: string, view: Tab, isFitted?: boolean}>} */
const TABS = {
  items: { label: "Items", view: itemsView, isFitted: true },
  summary: { label: "Summary", view: summaryView },
  changes: { label: "Changes", view: changesView },
  indexes: { label: "Indexes", view: indexesView },
  files: { label: "Files", view: (route, _, signal) => filesView(route, signal), isFitted: true },
  layout: { label: "Layout", view: ({ path }, _, signal) => [layoutView(path, signal)] },
};

/** @param {Path} path */
function title(path) {
  const parents = path
    .slice(0, -1)
    .flatMap((name, depth) => [
      h("a", { href: linkTo({ path: path.slice(0, depth + 1) }) }, oneLine(name)),
      h("span", { class: "slash" }, "/"),
    ]);
  return h("h1", {}, ...parents, h("bdi", {}, oneLine(path[path.length - 1])));
}

/**
 * @param {Path} path
 * @param {string} kind What it is.
 */
function dropButton(path, kind) {
  const name = pathText(path);
  const words = {
    question: `Drop ${name}, with all that it holds? For a while, Dropped can bring it back.`,
    ...wordsFor("drop", name),
  };
  return writeButton(`Drop ${kind}`, { id: "drop", class: "danger" }, words, async () => {
    await call("DropTable", path, {});
    const isHere = linkTo({ path: currentRoute().path }) === linkTo({ path });
    if (isHere && !shownDrawer()) refresh({ path: [], view: "dropped" });
  });
}

/**
 * @param {Route} route With the tab that is shown.
 * @param {Record<string, string>} labels Those of all the tabs.
 * @param {Child} facts
 * @param {Child[]} actions For a key that can write.
 */
function directoryHead(route, labels, facts, ...actions) {
  const tabs = Object.entries(labels).map(([view, label]) => {
    const href = linkTo(withQuery(route, { view }));
    return h(
      "a",
      { id: `tab-${view}`, href, "aria-current": view === route.view && "page" },
      label,
    );
  });
  const buttons = canWrite() && h("div", { class: "buttons" }, ...actions);
  const top = h("div", { class: "top" }, title(route.path), buttons);
  return h("div", { class: "head" }, top, facts, h("nav", { "aria-label": "Views" }, ...tabs));
}

/**
 * @param {boolean | undefined} isFitted Whether its grid scrolls, in place of the page.
 * @param {Child[]} children
 */
const page = (isFitted, ...children) =>
  h("div", { class: isFitted ? "page fitted" : "page" }, ...children);

/**
 * @param {Route} asked
 * @param {Stream} stream
 * @param {AbortSignal} signal
 */
async function streamView(asked, stream, signal) {
  const route = { ...asked, view: asked.view === "files" ? "files" : "records" };
  const keeps = `keeps records for ${plural(stream.RetentionPeriodHours, "hour")}`;
  const facts = factLine("stream", [plural(stream.ShardCount, "shard"), keeps]);
  const head = directoryHead(
    route,
    { records: "Records", files: "Files" },
    facts,
    dropButton(route.path, "stream"),
  );
  const content =
    route.view === "files" ? await filesView(route, signal) : recordsView(route, stream, signal);
  return page(true, head, ...content);
}

/**
 * A directory above the only tables that the key opens has nothing but the way to them.
 * @param {Route} asked
 * @param {AbortSignal} signal
 */
async function passageView(asked, signal) {
  const route = { ...asked, view: "files" };
  return page(
    true,
    directoryHead(route, { files: "Files" }, null),
    ...(await filesView(route, signal)),
  );
}

/**
 * @param {Route} asked
 * @param {AbortSignal} signal
 */
export async function directoryView(asked, signal) {
  const { path } = asked;
  if (!opens(path)) return passageView(asked, signal);
  const shape = await shapeOf(path, signal);
  let isTable = Boolean(shape.Key || shape.PartitionBy.length);
  if (!isTable) {
    const [stream, { Entries }] = await Promise.all([
      streamAt(path, signal),
      listEntries(path, 20, signal),
    ]);
    if (stream) return streamView(asked, stream, signal);
    isTable = Entries.some((entry) => entry.Attributes?.length);
  }

  const isWholeTable = path.length > 1 && path.length === tableOf(path).length;
  const views = Object.keys(TABS).filter(
    (it) => isWholeTable || (it !== "changes" && it !== "indexes"),
  );
  const usual = isTable || asked.filter ? "items" : "files";
  const view = views.find((it) => it === asked.view) ?? usual;
  const route = { ...asked, view };
  const head = directoryHead(
    route,
    Object.fromEntries(views.map((it) => [it, TABS[it].label])),
    definitionLine(shape),
    !isTable && buttonLink("New table", { ...asked, form: "new-table" }),
    (isTable || view === "items") && buttonLink("New item", { ...asked, form: "new-item" }),
    path.length > 1 &&
      dropButton(path, !isWholeTable ? "partition" : isTable ? "table" : "directory"),
  );
  // The view's links keep the URL's own spelling, so that opening an item does not read it again.
  const content = await TABS[view].view(asked, shape, signal);
  return page(TABS[view].isFitted, head, ...content);
}
