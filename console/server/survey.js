// Adds up the pages of MeasureTable over a table and its partitions.

import { call } from "./api.js";
import { partitionsOf } from "./tables.js";

/** @import { Path } from "../values/types.js" */

/** @typedef {{Groups: number, Items: number, Bytes: number}} Slice */
/** @typedef {{Key: string, Slice: number, Items: number, Bytes: number, path: Path}} Group */
/** @typedef {{Bytes: number, Oversized?: boolean, path: Path, number: number}} Region */

const SLICES = 64;
const KEPT_GROUPS = 10;
const MEASURES = /** @type {const} */ (["Groups", "Items", "Bytes"]);

export class Survey {
  /** @type {Slice[]} */
  slices = Array.from({ length: SLICES }, () => ({ Groups: 0, Items: 0, Bytes: 0 }));
  /** @type {Slice} */
  total = { Groups: 0, Items: 0, Bytes: 0 };
  /** @type {Group[]} By falling size. */
  largest = [];
  /** @type {Region[]} */
  regions = [];
  partitions = 0;
  /** How many slices have been read through at least once. */
  slicesDone = 0;
  isDone = false;

  /**
   * Yields after each page.
   * @param {Path} table
   * @param {AbortSignal} signal
   */
  async *run(table, signal) {
    yield* this.#measure(table, signal);
    for await (const path of partitionsOf(table, signal)) {
      ++this.partitions;
      yield* this.#measure(path, signal);
    }
    this.isDone = true;
  }

  /**
   * @param {Path} path
   * @param {AbortSignal} signal
   */
  async *#measure(path, signal) {
    const { Regions } = await call("DescribeTable", path, {}, signal);
    let marker;
    do {
      /** @type {{Slices: Slice[], LargestGroups: Group[], SlicesDone: number, NextMarker?: string}} */
      const page = await call("MeasureTable", path, { Marker: marker }, signal);
      // A directory that only holds partitions has a region too, which says nothing.
      if (!marker && (page.NextMarker || page.LargestGroups.length)) {
        for (const [index, region] of Regions.entries()) {
          this.regions.push({ ...region, path, number: index + 1 });
        }
      }
      for (const measure of MEASURES) {
        for (const [index, slice] of page.Slices.entries()) {
          this.slices[index][measure] += slice[measure];
          this.total[measure] += slice[measure];
        }
      }
      this.largest = [...this.largest, ...page.LargestGroups.map((group) => ({ ...group, path }))]
        .sort((a, b) => b.Bytes - a.Bytes)
        .slice(0, KEPT_GROUPS);
      this.slicesDone = Math.max(this.slicesDone, page.SlicesDone);
      marker = page.NextMarker;
      yield;
    } while (marker);
  }
}
