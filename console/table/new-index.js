// The drawer that creates an index, and the notice that follows its build.

import { fixedColumns } from "../query/expression.js";
import { filterOf, sampleOf } from "../query/query.js";
import { call, pause, pollSignals, Refusal } from "../server/api.js";
import { shapeOf } from "../server/tables.js";
import { h } from "../ui/dom.js";
import {
  fieldGroup,
  guardForm,
  labelled,
  RowList,
  suggestions,
  textInput,
  ticked,
} from "../ui/fields.js";
import { Notice, wordsFor } from "../ui/notices.js";
import { currentRoute, linkTo, storeChanged } from "../ui/route.js";
import { button, messageOf } from "../ui/widgets.js";
import { columnsOf } from "../values/columns.js";
import { oneLine } from "../values/format.js";

/** @import { Drawer } from "../ui/drawer.js" */
/** @import { Route } from "../ui/route.js" */
/** @import { Index, Path, Shape } from "../values/types.js" */

const POLL_MS = 1000;
const MOST_FAILED_POLLS = 10;

/**
 * Reports a build's progress and its end, wherever the user goes.
 * @param {Path} table
 * @param {Index} created
 */
async function followBuild(table, created) {
  const { Name } = created;
  const doing = `Building the index ${Name}`;
  const hide = button("Hide", { click: () => notice.close() });
  const notice = new Notice().wait(doing, hide);
  /** @type {Index | undefined} */
  let index = created;
  for (let failures = 0; index?.State === "building"; ) {
    notice.progress(`${doing}: ${failures ? "no reply" : `${index.PercentDone ?? 0}%`}`);
    await pause(POLL_MS);
    const limit = AbortSignal.timeout(5 * POLL_MS);
    pollSignals.add(limit);
    try {
      /** @type {Index[]} */
      const indexes = (await call("DescribeTable", table, {}, limit)).Indexes;
      index = indexes.find((it) => it.Name === Name);
      failures = 0;
    } catch (error) {
      const isFinal = error instanceof Refusal && error.status < 500;
      if (!isFinal && ++failures < MOST_FAILED_POLLS) continue;
      return void notice.fail(`Lost sight of the build of ${Name}. ${messageOf(error)}`);
    }
  }
  if (!index) notice.close();
  else if (index.State === "ready") notice.succeed(`The index ${Name} is ready`);
  else notice.fail(`The index ${Name} could not be built. ${messageOf(index.Cause)}`);
  const isHere = linkTo({ path: currentRoute().path }) === linkTo({ path: table });
  if (isHere && created.State === "building") storeChanged();
}

/**
 * The index that would sort the route's rows: by the columns that its filter fixes, and its order.
 * @param {Route} route
 * @param {Shape} shape
 */
function proposalFor(route, shape) {
  if (!route.order) return { key: [], sorting: [] };
  const key = fixedColumns(filterOf(route, shape)).filter((name) => name !== route.order);
  return { key: key.includes(shape.Key?.name ?? "") ? [] : key, sorting: [route.order] };
}

/** @param {Drawer} drawer */
export async function loadNewIndex(drawer) {
  const { route, signal } = drawer;
  const { path } = route;
  drawer.title = `New index of ${oneLine(path[path.length - 1])}`;
  const [shape, sample] = await Promise.all([shapeOf(path, signal), sampleOf(path, signal)]);
  const known = columnsOf(shape, sample).map(({ name }) => name);
  const offered = suggestions(known);
  const strangers = h("p", { class: "note warn", role: "status", hidden: true });

  /** @type {(noun: string, names: string[]) => RowList<[HTMLInputElement]>} */
  const columnList = (noun, names) => {
    /** @type {RowList<[HTMLInputElement]>} */
    const list = new RowList(noun, (label) => [
      textInput({ "aria-label": label, list: offered.id }),
    ]);
    for (const name of names) list.add()[0].value = name;
    return list;
  };
  const proposal = proposalFor(route, shape);
  const key = columnList("key column", proposal.key.length ? proposal.key : [""]);
  const sorting = columnList("sorting column", proposal.sorting.length ? proposal.sorting : [""]);
  const included = columnList("copied column", []);
  const includesAll = h("input", { type: "checkbox" });
  const unique = h("input", { type: "checkbox" });
  const name = textInput({ pattern: "[A-Za-z0-9_.\\-]+", title: "Letters, digits, _, - and ." });

  const namesIn = (/** @type {typeof key} */ list) => list.rows.flatMap(([box]) => box.value || []);
  const review = () => {
    const columns = [...namesIn(key), ...namesIn(sorting)];
    name.placeholder = `by_${columns.join("_").replace(/[^\w.-]/g, "_")}`;
    included.element.hidden = includesAll.checked;
    const unknown = [...columns, ...namesIn(included)].filter(
      (it) => sample.length && !known.includes(it),
    );
    strangers.hidden = !unknown.length;
    strangers.textContent = `Neither the schema nor the first items have ${unknown.join(", ")}.`;
  };
  /** @param {HTMLFormElement} form */
  const create = (form) => {
    review();
    if (!form.reportValidity()) return;
    const Name = name.value || name.placeholder;
    const Include = includesAll.checked ? "*" : namesIn(included);
    const members = {
      Name,
      Key: namesIn(key),
      SortingKey: namesIn(sorting),
      Include,
      Unique: unique.checked,
    };
    const words = wordsFor("create", `the index ${Name}`);
    /** @type {Index | undefined} */
    let created;
    const work = async () => {
      created = await call("CreateIndex", path, members);
    };
    drawer.write(words, work).then(() => created && followBuild(path, created));
  };

  key.rows[0][0].autofocus = true;
  const keyHint =
    "What filters will test with == or IN. Without one, the index is another order within each row group.";
  const fields = [
    fieldGroup("Key", keyHint, key.element),
    fieldGroup("Sorted by", "Orders the rows of each key.", sorting.element),
    fieldGroup(
      "Includes",
      "A query that needs only what the index has does not fetch the items.",
      ticked(includesAll, "Every attribute"),
      included.element,
    ),
    ticked(
      unique,
      "Unique",
      "No two items may have the same values in the key and sorting columns.",
    ),
    labelled("Name", name),
    strangers,
    offered,
  ];
  const form = drawer.fillForm(fields, "Create", create);
  form.addEventListener("input", review);
  guardForm(drawer, form);
  review();
}
