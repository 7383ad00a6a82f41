// What a directory is: a table, one of its partitions, or a stream.

import { call, isRefusal } from "./api.js";
import { listDirectories } from "./listings.js";

/** @import { Path, Shape, Stream } from "../values/types.js" */

/** @param {string} name */
export const isPartition = (name) => name.indexOf("=") > 0;

/**
 * The table that a partition belongs to. Any other directory is its own.
 * @param {Path} path
 */
export const tableOf = (path) =>
  path.slice(0, path.findLastIndex((name, depth) => !depth || !isPartition(name)) + 1);

/**
 * A partition has the columns of its table. A schema file that is none counts as absent, as it
 * does for a query.
 * @param {Path} path
 * @param {AbortSignal} signal
 * @returns {Promise<Shape>}
 */
export async function shapeOf(path, signal) {
  const [definition, { Schema }] = await Promise.all([
    call("DescribeTable", path, {}, signal),
    call("GetSchema", tableOf(path), {}, signal).catch((error) => {
      if (isRefusal(error, 400)) return { Schema: null };
      throw error;
    }),
  ]);
  return { ...definition, Schema };
}

/**
 * Null for a directory that is no stream.
 * @param {Path} path
 * @param {AbortSignal} signal
 * @returns {Promise<Stream | null>}
 */
export async function streamAt(path, signal) {
  if (path.length < 2) return null;
  return call("DescribeStream", path, {}, signal).catch((error) => {
    if (isRefusal(error, 400)) return null;
    throw error;
  });
}

/**
 * Yields the path of every partition, each before those inside it.
 * @param {Path} table
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Path>}
 */
export async function* partitionsOf(table, signal) {
  let marker = "";
  do {
    const { names, next } = await listDirectories(table, 10_000, signal, marker);
    for (const name of names.filter(isPartition)) {
      yield [...table, name];
      yield* partitionsOf([...table, name], signal);
    }
    marker = next;
  } while (marker);
}
