// Finds a table's partitions: the directories named attribute=value.

import { call, listDirectories, shapeOf } from "./api.js";
import { plain } from "./values.js";

/** @import { Item, Path, Shape } from "./api.js" */

/** @param {string} name */
export const isPartition = (name) => name.indexOf("=") > 0;

/**
 * A partition has the columns of its table.
 * @param {Path} path
 * @param {AbortSignal} signal
 * @returns {Promise<Shape>}
 */
export async function inheritedShape(path, signal) {
  const shape = await shapeOf(path, signal);
  if (shape.Schema || !isPartition(path[path.length - 1])) return shape;
  return { ...shape, Schema: (await inheritedShape(path.slice(0, -1), signal)).Schema };
}

/**
 * Yields every partition, each before those inside it, and those with a `likely` name first.
 * @param {Path} table
 * @param {AbortSignal} signal
 * @param {Set<string>} likely
 * @returns {AsyncGenerator<{path: Path, inode: string}>}
 */
export async function* partitionsOf(table, signal, likely = new Set()) {
  const found = [];
  let marker = "";
  do {
    const page = await listDirectories(table, 10_000, signal, marker);
    found.push(...page.directories.filter(({ name }) => isPartition(name)));
    marker = page.next;
  } while (marker);
  found.sort((a, b) => Number(likely.has(b.name)) - Number(likely.has(a.name)));
  for (const { name, inode } of found) {
    yield { path: [...table, name], inode };
    yield* partitionsOf([...table, name], signal, likely);
  }
}

/**
 * The path within `table` of an item that a query returned with its __collection_id. Its
 * attributes only hint at its partition, as nothing makes them agree with the directory.
 * @param {Path} table
 * @param {Item} item
 * @param {AbortSignal} signal
 */
export async function locate(table, item, signal) {
  const [name, inode] = [plain(item.get("__name")), plain(item.get("__collection_id"))];
  const likely = new Set([...item].map(([attribute, value]) => `${attribute}=${plain(value)}`));
  const lookup = { Keys: [name], AttributesToGet: "__collection_id" };
  const [atTop] = (await call("BatchGetItem", table, lookup, signal)).Items;
  if (plain(atTop?.__collection_id) === inode) return name;
  for await (const partition of partitionsOf(table, signal, likely)) {
    if (partition.inode === inode) return [...partition.path.slice(table.length), name].join("/");
  }
  throw new Error("That item's partition is gone. Run the query again.");
}
