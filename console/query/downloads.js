// Downloads rows as a file.

import { h } from "../ui/dom.js";
import { download } from "../ui/notices.js";
import { button } from "../ui/widgets.js";
import { CsvWriter, JsonLinesWriter } from "../values/exports.js";
import { bytes, plural } from "../values/format.js";
import { queryPage } from "./query.js";

/** @import { Item, Path, Shape } from "../values/types.js" */
/** @import { Selection } from "./query.js" */

// The file is built in the page's memory.
const MOST_BYTES = 256 * 2 ** 20;
const BATCH_ROWS = 10_000;

const FORMATS = [
  { label: "CSV", extension: "csv", Writer: CsvWriter },
  { label: "JSON Lines", extension: "jsonl", Writer: JsonLinesWriter },
];

/**
 * A button for each format.
 * @param {string} stem The file's name, without an extension.
 * @param {string[]} columns The first ones.
 * @param {(signal: AbortSignal) => AsyncIterable<Item[]> | Item[][]} batches
 */
export function downloadButtons(stem, columns, batches) {
  const buttons = FORMATS.map(({ label, extension, Writer }) => {
    const click = () =>
      download(`${stem}.${extension}`, async (signal, progress) => {
        const writer = new Writer(columns);
        let rows = 0;
        for await (const batch of batches(signal)) {
          writer.add(batch);
          rows += batch.length;
          progress(plural(rows, "row"));
          if (writer.size <= MOST_BYTES) continue;
          throw new Error(
            `It is over ${bytes(MOST_BYTES)}. Narrow the filter, or use sheaf query.`,
          );
        }
        return writer.finish();
      });
    return button(label, { id: `download-${extension}`, "aria-label": `Download ${label}`, click });
  });
  return h("div", { class: "joined" }, h("span", { class: "muted" }, "Download"), ...buttons);
}

/**
 * The buttons for all the rows of a query. Where a table has keys, they stand for the name.
 * @param {Path} table
 * @param {Shape} shape
 * @param {Selection} selection
 * @param {Item[]} [whole] Those rows, if they are all at hand.
 */
export function rowDownloads(table, shape, selection, whole) {
  const keys = [shape.Key?.name, shape.SortingKey?.name];
  /** @param {Item} item */
  const asRow = (item) => {
    const isKeyed = shape.Key && keys.every((name) => !name || item.has(name));
    return new Map([...item].filter(([name]) => name !== "__name" || !isKeyed));
  };
  /**
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<Item[], void, void>}
   */
  async function* batches(signal) {
    /** @type {string | undefined} */
    let Marker;
    do {
      const members = { ...selection, TableRows: true, Limit: BATCH_ROWS, Marker };
      const page = await queryPage(table, members, signal);
      yield page.items.map(asRow);
      Marker = page.next;
    } while (Marker);
  }
  const columns = shape.Schema?.fields.map(({ name }) => name) ?? ["__name"];
  return downloadButtons(
    table[table.length - 1],
    columns,
    whole ? () => [whole.map(asRow)] : batches,
  );
}
