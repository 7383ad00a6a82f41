// The side bar: the containers, opened along the current path.

import { listContainers, listDirectories } from "./api.js";
import { h } from "./dom.js";
import { oneLine } from "./format.js";
import { linkTo } from "./route.js";

/** @import { Path } from "./api.js" */

const MOST_BRANCHES = 100;

/**
 * @param {Path} directory
 * @param {AbortSignal} signal
 */
async function branchesOf(directory, signal) {
  if (!directory.length) return { names: await listContainers(signal), more: false };
  try {
    const { directories, next } = await listDirectories(directory, MOST_BRANCHES, signal);
    return { names: directories.map(({ name }) => name), more: Boolean(next) };
  } catch {
    // The view beside the tree says what is wrong with the path.
    return { names: [], more: false };
  }
}

/**
 * @param {Path} current
 * @param {AbortSignal} signal
 */
export async function tree(current, signal) {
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
