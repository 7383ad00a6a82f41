// The side bar: the containers, opened along the current path.

import { Refusal } from "../server/api.js";
import { listContainers, listDirectories } from "../server/listings.js";
import { h } from "../ui/dom.js";
import { linkTo } from "../ui/route.js";
import { messageOf } from "../ui/widgets.js";
import { oneLine } from "../values/format.js";

/** @import { Path } from "../values/types.js" */

const MOST_BRANCHES = 100;

/**
 * @param {Path} directory
 * @param {AbortSignal} signal
 */
async function branchesOf(directory, signal) {
  if (!directory.length) return { names: await listContainers(signal), more: false };
  try {
    const { names, next } = await listDirectories(directory, MOST_BRANCHES, signal);
    return { names, more: Boolean(next) };
  } catch (error) {
    // The view beside the tree says what is wrong with the path.
    if (error instanceof Refusal && error.status < 500) return { names: [], more: false };
    throw error;
  }
}

/** @param {unknown} error */
export const treeFailure = (error) =>
  h("p", { class: "muted" }, `Could not list the tables. ${messageOf(error)}`);

/**
 * @param {Path} current
 * @param {AbortSignal} signal
 */
export async function sideTree(current, signal) {
  const parents = [[], ...current.map((_, depth) => current.slice(0, depth + 1))];
  const levels = await Promise.all(parents.map((parent) => branchesOf(parent, signal)));

  /** @type {(depth: number) => HTMLElement} */
  const list = (depth) => {
    const { names, more } = levels[depth];
    const open = current[depth];
    if (more && open && !names.includes(open)) names.push(open);
    const branches = names.map((name) => {
      const href = linkTo({ path: [...parents[depth], name] });
      const isHere = name === open && depth === current.length - 1;
      const attributes = { id: `tree${href}`, href, title: name, "aria-current": isHere && "page" };
      return h("li", {}, h("a", attributes, oneLine(name)), name === open && list(depth + 1));
    });
    const all = linkTo({ path: parents[depth], view: "files" });
    const rest = more && h("li", {}, h("a", { class: "muted", href: all }, "More…"));
    return h("ul", {}, ...branches, rest);
  };
  return list(0);
}
