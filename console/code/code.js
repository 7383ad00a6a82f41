// The drawer that shows the current query as code.

import { groupingOf } from "../query/aggregates.js";
import { filterOf, selectionOf } from "../query/query.js";
import { call } from "../server/api.js";
import { identity, isServersOwn } from "../server/identity.js";
import { shapeOf } from "../server/tables.js";
import { fill, h } from "../ui/dom.js";
import { copyText } from "../ui/notices.js";
import { button } from "../ui/widgets.js";
import { asBoto3 } from "./boto3.js";
import { Inexpressible } from "./dynamodb-expressions.js";
import { asCurl, asSheaf, asSheafdb } from "./snippets.js";

/** @import { Drawer } from "../ui/drawer.js" */
/** @import { Query } from "./snippets.js" */

const KEY_HINT = "It reads the key from V3IO_ACCESS_KEY.";
const AWS_HINT = "It reads the key's AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";

/** @type {Record<string, {write: (query: Query) => string, hint: () => string}>} */
const LANGUAGES = {
  sheafdb: { write: asSheafdb, hint: () => `Python. ${identity.Open ? "" : KEY_HINT}` },
  boto3: {
    write: asBoto3,
    hint: () => `Python. ${identity.Open ? "" : isServersOwn() ? KEY_HINT : AWS_HINT}`,
  },
  sheaf: { write: asSheaf, hint: () => `A shell command. ${identity.Open ? "" : KEY_HINT}` },
  curl: { write: asCurl, hint: () => "The request for the first page." },
};

let chosen = "sheafdb";

/** @param {Drawer} drawer */
export async function loadCode(drawer) {
  const { route, signal } = drawer;
  drawer.title = "This query as code";
  const shape = await shapeOf(route.path, signal);
  const grouping = route.view === "summary" ? groupingOf(route) : undefined;
  const spelt = {
    ...route,
    key: "",
    filter: filterOf(route, shape),
    order: grouping ? "" : route.order,
  };
  const { selection, obstacle } = await selectionOf(spelt, shape, signal);
  // A filter that the server refuses would give code that does not run.
  await call("PlanQuery", route.path, selection, signal);

  const output = h("div", { class: "stack" });
  const draw = () => {
    const { write, hint } = LANGUAGES[chosen];
    try {
      const code = h(
        "pre",
        { class: "code", tabindex: 0 },
        write({ table: route.path, shape, selection, grouping }),
      );
      const copy = button("Copy", { class: "primary", click: () => copyText(code) });
      fill(output, h("div", { class: "bar" }, h("p", { class: "muted" }, hint()), copy), code);
    } catch (error) {
      if (!(error instanceof Inexpressible)) throw error;
      fill(output, h("p", { class: "note warn", role: "status" }, error.message));
    }
  };
  const choices = Object.keys(LANGUAGES).map((value) => {
    const change = () => {
      chosen = value;
      draw();
    };
    const checked = value === chosen;
    return h(
      "label",
      {},
      h("input", { type: "radio", name: "language", checked, autofocus: checked, change }),
      value,
    );
  });
  draw();
  const unsorted =
    obstacle &&
    h("p", { class: "note" }, "The code leaves out the order, which no key or index gives.");
  const languages = h(
    "div",
    { class: "segments", role: "radiogroup", "aria-label": "Language" },
    ...choices,
  );
  drawer.fill(h("div", { class: "content" }, languages, unsorted, output));
}
