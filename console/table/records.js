// The Records tab: a stream's newest records, live.

import { call } from "../server/api.js";
import { h } from "../ui/dom.js";
import { choice } from "../ui/fields.js";
import { cell, grid, heading, numberCell, numberHeading } from "../ui/grid.js";
import { followLive } from "../ui/live.js";
import { go } from "../ui/route.js";
import { nothing } from "../ui/widgets.js";
import { blobSize } from "../values/arrays.js";
import { bytes, count, moment, oneLine, plural } from "../values/format.js";
import { asText } from "../values/scalars.js";
import { plain } from "../values/values.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Path, Stream } from "../values/types.js" */

const SHOWN_RECORDS = 200;
const FEWEST_PER_SHARD = 5;
const SHOWN_BYTES = 3000;

/**
 * @typedef {object} StreamRecord
 * @property {number} shard
 * @property {number} SequenceNumber
 * @property {number} ArrivalTimeSec
 * @property {number} ArrivalTimeNSec
 * @property {string} [PartitionKey]
 * @property {string} Data In base64.
 */

/**
 * The number of each shard's last record. A shard exists only from its first record on.
 * @param {Path} stream
 * @param {AbortSignal} signal
 */
async function lastNumbers(stream, signal) {
  /** @type {Map<number, number>} */
  const numbers = new Map();
  const members = {
    FilterExpression: "__obj_type == 3",
    AttributesToGet: "__name,__last_sequence_num",
  };
  /** @type {string | undefined} */
  let Marker;
  do {
    const { Items, NextMarker, LastItemIncluded } = await call(
      "GetItems",
      stream,
      { ...members, Marker },
      signal,
    );
    for (const shard of Items) numbers.set(+plain(shard.__name), +plain(shard.__last_sequence_num));
    Marker = LastItemIncluded === "TRUE" ? undefined : NextMarker;
  } while (Marker);
  return numbers;
}

/**
 * @param {Path} stream
 * @param {number} ShardId
 * @param {number} first
 * @param {number} Limit
 * @param {AbortSignal} signal
 * @returns {Promise<StreamRecord[]>}
 */
async function readShard(stream, ShardId, first, Limit, signal) {
  const target = { ShardId, Type: "SEQUENCE", StartingSequenceNumber: first };
  const { Location } = await call("Seek", stream, target, signal);
  const { Records } = await call("GetRecords", stream, { ShardId, Location, Limit }, signal);
  return Records.map((/** @type {object} */ record) => ({ ...record, shard: ShardId }));
}

/** @param {string} base64 */
function dataCell(base64) {
  const start = base64.slice(0, (SHOWN_BYTES / 3) * 4);
  const text = asText(Uint8Array.from(atob(start), (c) => c.charCodeAt(0)));
  const size = bytes(blobSize(base64));
  const remark = text === null ? `${size}, in base64` : start !== base64 && `the start of ${size}`;
  return h("td", { class: "data" }, text ?? oneLine(base64, 120), remark && h("small", {}, remark));
}

/** @param {StreamRecord} record */
const recordRow = ({ shard, SequenceNumber, ArrivalTimeSec, PartitionKey = "", Data }) =>
  h(
    "tr",
    {},
    cell(moment(ArrivalTimeSec * 1000)),
    numberCell(`${shard}`),
    numberCell(count(SequenceNumber)),
    cell(oneLine(PartitionKey)),
    dataCell(Data),
  );

/**
 * It never falls behind: from a shard that has gained many records, it reads only the newest.
 * @param {Route} route
 * @param {Stream} stream
 * @param {AbortSignal} signal
 */
export function recordsView(route, { ShardCount }, signal) {
  const headings = [
    heading("Arrived"),
    numberHeading("Shard"),
    numberHeading("Number"),
    heading("Key"),
    heading("Data"),
  ];
  const table = grid("Records", headings, []);
  const body = /** @type {HTMLElement} */ (table.querySelector("tbody"));
  const none = nothing("No records yet. They appear here as they arrive.");
  const tally = h("span", { class: "muted" });
  table.hidden = true;
  /** @type {Map<number, number>} The last number that was read of each shard. */
  const read = new Map();

  /** @param {AbortSignal} limit */
  const step = async (limit) => {
    const all = [...(await lastNumbers(route.path, limit))];
    const shards = all.filter(([shard]) => !route.shard || route.shard === `${shard}`);
    const grown = shards.filter(([shard, last]) => last !== (read.get(shard) ?? 0));
    const due = grown.slice(0, SHOWN_RECORDS / FEWEST_PER_SHARD);
    const share = Math.floor(SHOWN_RECORDS / due.length);
    const pages = await Promise.all(
      due.map(([shard, last]) => {
        // A shard that was deleted starts again at 1.
        const done = last < (read.get(shard) ?? 0) ? 0 : (read.get(shard) ?? 0);
        return readShard(route.path, shard, Math.max(done, last - share) + 1, share, limit);
      }),
    );
    for (const [index, [shard, last]] of due.entries())
      read.set(shard, pages[index].at(-1)?.SequenceNumber ?? last);
    const records = pages
      .flat()
      .sort((a, b) => a.ArrivalTimeSec - b.ArrivalTimeSec || a.ArrivalTimeNSec - b.ArrivalTimeNSec);
    body.prepend(...records.map(recordRow).reverse());
    while (body.childElementCount > SHOWN_RECORDS) body.lastElementChild?.remove();
    const [shown, written] = [
      body.childElementCount,
      shards.reduce((sum, [, last]) => sum + last, 0),
    ];
    table.hidden = !shown;
    none.hidden = shown > 0;
    tally.textContent = `${shown < written ? `${count(shown)} recent of ` : ""}${plural(written, "record")}`;
    return due.length < grown.length ? "Catching up" : "";
  };
  const { controls, trouble } = followLive(
    table,
    { step, intervalMs: 500, patienceMs: 10_000 },
    signal,
  );
  const change = () => go({ ...route, shard: shard.value });
  const numbers = Array.from({ length: ShardCount }, (_, number) => `${number}`);
  const shard = choice({ id: "shard", change }, [["", "all"], ...numbers], route.shard);
  const which = h("div", { class: "buttons" }, h("label", { for: "shard" }, "Shard"), shard, tally);
  return [h("div", { class: "bar" }, which, controls), trouble, table, none];
}
