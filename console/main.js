// Shows the view and the drawer that the URL names.

import { loadCode } from "./code/code.js";
import { loadItem } from "./item/item.js";
import { loadNewItem } from "./item/new-item.js";
import { activityView } from "./pages/activity.js";
import { droppedView, loadUndrop } from "./pages/dropped.js";
import { homeView } from "./pages/home.js";
import { keysView } from "./pages/keys.js";
import { loadNewKey } from "./pages/new-key.js";
import { signInView } from "./pages/sign-in.js";
import { sideTree, treeFailure } from "./pages/tree.js";
import { accessKey, isRefusal, traffic } from "./server/api.js";
import { canManageKeys, identify, identity, isServersOwn } from "./server/identity.js";
import { directoryView } from "./table/directory.js";
import { loadNewIndex } from "./table/new-index.js";
import { loadNewTable } from "./table/new-table.js";
import { fill, h, part, refill } from "./ui/dom.js";
import { hasUnsavedDrawer, leaveDrawerFor, openDrawer, shownDrawer } from "./ui/drawer.js";
import { hasUnfinishedWork } from "./ui/notices.js";
import { currentRoute, linkTo, pageOf, refresh } from "./ui/route.js";
import { showWaiting } from "./ui/waiting.js";
import { button, buttonLink, problemAt, sectionPage } from "./ui/widgets.js";

/** @import { Refusal } from "./server/api.js" */
/** @import { Drawer } from "./ui/drawer.js" */
/** @import { Route } from "./ui/route.js" */
/** @import { Path } from "./values/types.js" */

/**
 * @typedef {object} Section
 * @property {string} label
 * @property {(signal: AbortSignal) => Promise<HTMLElement>} view
 * @property {() => boolean} [isOffered] Whether the key can use it.
 */

/** @type {Record<string, Section>} */
const SECTIONS = {
  data: { label: "Data", view: homeView },
  dropped: { label: "Dropped", view: droppedView },
  keys: { label: "Keys", view: keysView, isOffered: canManageKeys },
  activity: { label: "Activity", view: activityView, isOffered: () => !identity.Tables.length },
};

/** @type {Record<string, (drawer: Drawer) => Promise<void>>} */
const FORMS = {
  code: loadCode,
  "new-index": loadNewIndex,
  "new-item": loadNewItem,
  "new-key": loadNewKey,
  "new-table": loadNewTable,
  undrop: loadUndrop,
};

// The link to what lies under the drawer, and the end of that view's requests and timers.
let shownLink = "";
let leaving = new AbortController();
let isLocked = false;
/** @type {Map<string, string>} What is typed into the view's fields and not yet run, by their ids. */
const typed = new Map();

/** @param {Route} route */
const sectionOf = ({ path, view = "" }) =>
  !path.length && Object.hasOwn(SECTIONS, view) ? view : "data";

/** @param {string} current */
function drawHeader(current) {
  const names = Object.keys(SECTIONS).filter((name) => SECTIONS[name].isOffered?.() ?? true);
  const links = names.map((name) => {
    const href = linkTo({ path: [], view: name === "data" ? undefined : name });
    const attributes = { id: `section-${name}`, href, "aria-current": name === current && "page" };
    return h("a", attributes, SECTIONS[name].label);
  });
  refill(part("sections"), ...(isLocked ? [] : links));
  const hasKey = !isLocked && !identity.Open && identity.Role;
  fill(
    part("identity"),
    hasKey && (isServersOwn() ? "The server's key" : `${identity.Name} · ${identity.Role}`),
  );
  part("forget").hidden = !accessKey.get();
}

/**
 * @param {unknown} error
 * @param {Path} path
 */
function failureView(error, path = []) {
  const again = button("Try again", { id: "again", click: () => refresh() });
  const isGone = isRefusal(error, 404) && path.length > 1;
  const dropped = isGone && buttonLink("See the dropped tables", { path: [], view: "dropped" });
  const buttons = h("div", { class: "buttons" }, again, dropped);
  return sectionPage("Cannot show this", null, problemAt(error, path), buttons);
}

/**
 * The old view stays until the new one is whole.
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function show(route, signal) {
  const section = sectionOf(route);
  const read = () =>
    route.path.length ? directoryView(route, signal) : SECTIONS[section].view(signal);
  part("view").ariaBusy = "true";
  const identified = identify(signal);
  const [view, branches] = await Promise.all([
    identified.then(read).catch((error) => failureView(error, route.path)),
    identified.then(() => sideTree(route.path, signal)).catch(treeFailure),
  ]);
  if (signal.aborted) return;
  const place = section === "data" ? route.path.join("/") : SECTIONS[section].label;
  document.title = place ? `${place} · Sheaf` : "Sheaf";
  drawHeader(section);
  refill(part("tree"), branches);
  part("view").scrollTop = 0;
  refill(part("view"), view);
  for (const [id, value] of typed) Object.assign(document.getElementById(id) ?? {}, { value });
  part("view").ariaBusy = "false";
}

/** @param {Refusal} refusal */
function lock(refusal) {
  if (isLocked) return;
  isLocked = true;
  leaving.abort();
  shownLink = "";
  shownDrawer()?.setAside();
  drawHeader("");
  fill(part("tree"));
  fill(part("view"), signInView(refusal));
  part("view").ariaBusy = "false";
  part("access-key").focus();
}

function follow(rereads = false) {
  const route = currentRoute();
  const left = shownDrawer()?.route;
  // Back cannot be cancelled, so staying means going to the drawer's link again.
  if (left && !leaveDrawerFor(route)) return history.pushState(null, "", linkTo(left));
  isLocked = false;
  const link = linkTo(pageOf(route));
  if (link !== shownLink) typed.clear();
  if (link !== shownLink || rereads) {
    shownLink = link;
    leaving.abort();
    leaving = new AbortController();
    show(pageOf(route), leaving.signal);
  }
  const { item, form = "" } = route;
  const load = item ? loadItem : Object.hasOwn(FORMS, form) && FORMS[form];
  if (load) openDrawer(route, (drawer) => identify(drawer.signal).then(() => load(drawer)));
}

function update(rereads = false) {
  try {
    follow(rereads);
  } catch (error) {
    shownLink = "";
    fill(part("view"), failureView(error));
  }
}

addEventListener("hashchange", () => update());
addEventListener("refresh", () => update(true));
addEventListener("store-changed", () => {
  if (!isLocked && !part("view").querySelector("[data-live]")) update(true);
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedDrawer() || hasUnfinishedWork()) event.preventDefault();
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) shownDrawer()?.close();
  if (event.key !== "/" || document.activeElement?.matches("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("filter")?.focus();
});
traffic.addEventListener("request", showWaiting);
traffic.addEventListener("unauthorized", (event) => lock(Object(event).detail));
part("view").addEventListener("input", ({ target }) => {
  const field = /** @type {HTMLInputElement} */ (target);
  if (field.id) typed.set(field.id, field.value);
});
part("view").addEventListener("submit", () => typed.clear());
part("skip").addEventListener("click", () => part("view").focus());
part("forget").addEventListener("click", () => {
  accessKey.forget();
  // Nothing that the key has read stays in the page's memory.
  location.reload();
});
update();
