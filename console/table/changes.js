// The Changes tab: a table's change feed, live, with old and new values side by side.

import { call, serverTime, toItem } from "../server/api.js";
import { canWrite } from "../server/identity.js";
import { h } from "../ui/dom.js";
import { choice } from "../ui/fields.js";
import { heading } from "../ui/grid.js";
import { followLive } from "../ui/live.js";
import { wordsFor, writeButton } from "../ui/notices.js";
import { go, linkTo, refresh } from "../ui/route.js";
import { button, emptyState, nothing, wrappable } from "../ui/widgets.js";
import { count, moment, oneLine, pathText, period, plural } from "../values/format.js";
import { isSameValue, textOf, typeOf } from "../values/values.js";

/** @import { Source } from "../ui/live.js" */
/** @import { Route } from "../ui/route.js" */
/** @import { Path, Shape, Value } from "../values/types.js" */

const SHOWN_CHANGES = 200;
const WAIT_SECONDS = 10;
const RECENT_SECONDS = 600;
const LONGEST_VALUE = 2000;

/** @type {[string, string][]} */
const STARTS = [
  ["", "the last 10 minutes"],
  ["start", "the oldest change"],
  ["now", "now"],
];
/** @type {Record<string, string>} */
const KIND_TONES = { insert: "good", update: "index", delete: "bad", expire: "warn", drop: "bad" };
const IMAGES = {
  keys: "only keys",
  new: "new values",
  old: "old values",
  both: "old and new values",
  off: "",
};

/**
 * @typedef {object} Change
 * @property {string} Kind
 * @property {string} Key
 * @property {number} Time
 * @property {Record<string, Value>} [Old]
 * @property {Record<string, Value>} [New]
 */

/**
 * @param {Value | undefined} value
 * @param {Value | undefined} other The same attribute on the other side.
 * @param {string} tone
 */
function sideOf(value, other, tone) {
  if (!value) return h("td", { class: "absent" });
  const text = textOf(value);
  const shown = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
  const isRetyped = other && typeOf(other) !== typeOf(value);
  return h("td", { class: tone }, shown, isRetyped && h("small", {}, ` ${typeOf(value)}`));
}

/**
 * The attributes that differ. Those that do not are behind a button.
 * @param {Change} change
 */
function sideBySide({ Key, Old, New }) {
  const [before, after] = [toItem(Old ?? {}), toItem(New ?? {})];
  const rows = [...new Set([...before.keys(), ...after.keys()])].map((name) => {
    const [old, now] = [before.get(name), after.get(name)];
    const isSame = isSameValue(old, now);
    const sides = [sideOf(old, now, isSame ? "" : "was"), sideOf(now, old, isSame ? "" : "is")];
    return h("tr", { hidden: isSame }, h("th", { scope: "row" }, ...wrappable(name)), ...sides);
  });
  const same = rows.filter((row) => row.hidden);
  const click = () => {
    for (const row of same) row.hidden = !row.hidden;
    more.ariaExpanded = String(!same[0].hidden);
  };
  const more = button(`${count(same.length)} unchanged`, {
    class: "link",
    "aria-expanded": "false",
    click,
  });
  const head = h("thead", {}, h("tr", {}, heading("Attribute"), heading("Old"), heading("New")));
  const table = h(
    "table",
    { class: "sides", "aria-label": `Change of ${Key}` },
    head,
    h("tbody", {}, ...rows),
  );
  return { table: rows.length > 0 && table, more: same.length > 0 && more };
}

/**
 * @param {Route} route
 * @param {Change} change
 */
function changeCard(route, change) {
  const { Kind, Key, Time } = change;
  const exists = Kind === "insert" || Kind === "update";
  const name = h(
    exists ? "a" : "bdi",
    { href: exists && linkTo({ ...route, item: Key }) },
    oneLine(Key),
  );
  const { table, more } = sideBySide(change);
  const badge = h("span", { class: `badge ${KIND_TONES[Kind]}` }, Kind);
  const top = h("div", { class: "about" }, badge, name, more, h("time", {}, moment(Time * 1000)));
  return h("li", { class: "panel" }, top, table);
}

/**
 * @param {Path} table
 * @param {Shape["Changes"]} Changes
 */
function feedButton(table, Changes) {
  const feed = `the feed of ${pathText(table)}`;
  const state = Changes === "off" ? "off" : "on";
  const words = {
    question:
      Changes === "off"
        ? `Turn off ${feed}? Its changes are freed, and every reader's cursor ends.`
        : "",
    ...wordsFor("turn", `${state} ${feed}`),
  };
  const attributes = { id: "feed", class: Changes === "off" ? "quiet" : "primary" };
  const element = writeButton(`Turn ${state} the feed`, attributes, words, async () => {
    await call("SetTable", table, { Changes });
    if (element.isConnected && Changes === "off") refresh();
  });
  return element;
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
export function changesView(route, { Changes: images, KeepChangesFor = 0 }, signal) {
  const { path, since } = route;
  if (images === "off") {
    const text =
      "With a feed, each write also stores its old and new values for a day, and they show here as they happen.";
    return [
      emptyState("This table has no change feed", text, canWrite() && feedButton(path, "both")),
    ];
  }

  const list = h("ol", { class: "changes", "aria-label": "Changes" });
  const tally = h("span", { class: "muted" });
  const none = nothing("No changes yet. They appear here as they are committed.");
  const recent = KeepChangesFor > RECENT_SECONDS ? serverTime() - RECENT_SECONDS : "start";
  /** @type {object} */
  let position = { From: since ?? recent };
  let seen = 0;
  /** @type {Source["step"]} */
  const step = async (limit, isLive) => {
    const members = { ...position, Wait: isLive ? WAIT_SECONDS : 0 };
    /** @type {{Changes: Change[], Cursor: string, More: boolean}} */
    const { Changes, Cursor, More } = await call("GetChanges", path, members, limit);
    position = { Cursor };
    seen += Changes.length;
    list.prepend(
      ...Changes.slice(-SHOWN_CHANGES)
        .map((it) => changeCard(route, it))
        .reverse(),
    );
    while (list.childElementCount > SHOWN_CHANGES) list.lastElementChild?.remove();
    none.hidden = seen > 0;
    tally.textContent = `${seen > SHOWN_CHANGES ? `the last ${SHOWN_CHANGES} of ` : ""}${plural(seen, "change")}`;
    return More ? "Catching up" : "";
  };
  const source = { step, intervalMs: 200, patienceMs: (WAIT_SECONDS + 5) * 1000 };
  const { controls, trouble } = followLive(list, source, signal);
  const change = () => go({ ...route, since: start.value });
  const start = choice({ id: "since", change }, STARTS, since);
  const from = h("div", { class: "buttons" }, h("label", { for: "since" }, "From"), start, tally);
  const setting = h(
    "p",
    { class: "muted" },
    `The feed keeps ${IMAGES[images]} for ${period(KeepChangesFor)}.`,
  );
  const foot = h("div", { class: "bar" }, setting, canWrite() && feedButton(path, "off"));
  return [h("div", { class: "bar" }, from, controls), trouble, list, none, foot];
}
