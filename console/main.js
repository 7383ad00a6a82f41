// Shows the view that the URL names.

import { activityView } from "./activity.js";
import { accessKey, isRefusal } from "./api.js";
import { directoryView } from "./directory.js";
import { fill, h, part, refill } from "./dom.js";
import { homeView } from "./home.js";
import { closeItem, openItem } from "./item.js";
import { currentRoute, linkTo, refresh } from "./route.js";
import { signInView } from "./sign-in.js";
import { tree } from "./tree.js";
import { button, problemAt } from "./widgets.js";

/** @import { Path } from "./api.js" */
/** @import { Route } from "./route.js" */

// The link to what lies under the open item, and the end of that view's requests and timers.
let shownLink = "";
let leaving = new AbortController();
let showing = Promise.resolve();

/**
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function viewOf(route, signal) {
  if (route.path.length) return directoryView(route, signal);
  return route.view === "activity" ? activityView(signal) : homeView(signal);
}

/**
 * @param {unknown} error
 * @param {Path} path
 */
function failureView(error, path = []) {
  if (isRefusal(error, 401)) return signInView(error);
  const again = button("Try again", { id: "again", click: () => refresh() });
  const title = h("h1", {}, "Cannot show this");
  return h("div", { class: "page" }, title, problemAt(error, path), again);
}

/**
 * The old view stays until the new one is whole.
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function show(route, signal) {
  const isActivity = !route.path.length && route.view === "activity";
  part("view").ariaBusy = "true";
  const [view, branches] = await Promise.all([
    viewOf(route, signal).catch((error) => failureView(error, route.path)),
    tree(route.path, signal).catch(() => null),
  ]);
  if (signal.aborted) return;
  document.title = [isActivity ? "Activity" : route.path.join("/"), "Sheaf"]
    .filter(Boolean)
    .join(" · ");
  part("to-data").ariaCurrent = String(!isActivity);
  part("to-activity").ariaCurrent = String(isActivity);
  part("forget").hidden = !accessKey.get();
  refill(part("tree"), branches);
  part("view").scrollTop = 0;
  refill(part("view"), view);
  part("view").ariaBusy = "false";
  document.getElementById("access-key")?.focus();
}

async function follow() {
  const hash = location.hash;
  const route = currentRoute();
  const page = { ...route, item: undefined };
  closeItem();
  if (linkTo(page) !== shownLink) {
    shownLink = linkTo(page);
    leaving.abort();
    leaving = new AbortController();
    showing = show(page, leaving.signal);
  }
  const { signal } = leaving;
  await showing;
  const isLocked = document.getElementById("access-key");
  if (route.item && hash === location.hash && !signal.aborted && !isLocked) openItem(route);
}

function update() {
  follow().catch((error) => {
    shownLink = "";
    fill(part("view"), failureView(error));
  });
}

addEventListener("hashchange", update);
addEventListener("refresh", () => {
  shownLink = "";
  update();
});
addEventListener("keydown", (event) => {
  const isTyping = document.activeElement?.matches("input, textarea, select, dialog, dialog *");
  if (event.key !== "/" || isTyping) return;
  event.preventDefault();
  document.getElementById("filter")?.focus();
});
part("skip").addEventListener("click", () => part("view").focus());
part("forget").addEventListener("click", () => {
  accessKey.forget();
  refresh();
});
update();
