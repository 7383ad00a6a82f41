// The drawer that creates an access key, and shows its secret once.

import { shellWord } from "../code/quoting.js";
import { accessKey, call } from "../server/api.js";
import { identity } from "../server/identity.js";
import { listContainers } from "../server/listings.js";
import { h } from "../ui/dom.js";
import { fieldGroup, guardForm, labelled, RowList, textInput, ticked } from "../ui/fields.js";
import { copyText, wordsFor } from "../ui/notices.js";
import { button } from "../ui/widgets.js";

/** @import { Drawer } from "../ui/drawer.js" */

const ROLES = {
  "read-only": "Reads, lists and queries.",
  "read-write": "Also writes and deletes items, files, tables and indexes.",
  admin: "Also manages containers and, if it opens everything, keys and backups.",
  backup: "Backs up, and does nothing else.",
};

/** @typedef {{Name: string, Key: string, KeyId: string, SigningSecret?: string}} CreatedKey */

/**
 * @param {Drawer} drawer
 * @param {CreatedKey} created
 * @param {boolean} isAdopted Whether this tab now uses it.
 */
function showSecret(drawer, { Name, Key, KeyId, SigningSecret }, isAdopted) {
  let isKept = false;
  /** @type {(title: string, text: string, isMain?: boolean) => HTMLElement} */
  const secret = (title, text, isMain) => {
    const code = h("pre", { class: "wrapping" }, text);
    const click = () => {
      isKept = true;
      copyText(code);
    };
    const copy = button("Copy", { "aria-label": `Copy ${title}`, autofocus: isMain, click });
    return h(
      "section",
      { "aria-label": title },
      h("div", { class: "bar" }, h("h3", {}, title), copy),
      code,
    );
  };
  const aws = `export AWS_ACCESS_KEY_ID=${shellWord(KeyId)}\nexport AWS_SECRET_ACCESS_KEY=${shellWord(SigningSecret ?? "")}`;
  const fields = [
    h("p", { class: "note warn" }, h("b", {}, "Copy it now. "), "The server cannot show it again."),
    isAdopted &&
      h("p", {}, "From now on the server asks everyone for a key. This tab uses the new one."),
    secret("Access key", Key, true),
    SigningSecret && secret("Credentials for DynamoDB's clients", aws),
  ];
  drawer.title = `The key ${Name}`;
  drawer.question = () => (isKept ? "" : "The key is never shown again. Close without copying it?");
  drawer.fillForm(fields, "Done", () => drawer.close());
}

/** @param {Drawer} drawer */
export async function loadNewKey(drawer) {
  drawer.title = "New key";
  const isFirst = Boolean(identity.Open);
  const name = textInput({ required: true, autofocus: true });
  const roles = Object.entries(ROLES).map(([value, hint]) => {
    const checked = value === (isFirst ? "admin" : "read-only");
    return ticked(h("input", { type: "radio", name: "role", value, checked }), value, hint);
  });
  /** @type {(value: string, label: string) => HTMLElement} */
  const scope = (value, label) =>
    ticked(h("input", { type: "radio", name: "scope", value, checked: !value }), label);
  const containers = h(
    "div",
    { class: "inset", hidden: true },
    ...(await listContainers(drawer.signal)).map((value) =>
      ticked(h("input", { type: "checkbox", name: "container", value }), value),
    ),
  );
  /** @type {RowList<[HTMLInputElement]>} */
  const tables = new RowList("table", (label) => [
    textInput({ "aria-label": label, placeholder: "bigdata/orders" }),
  ]);
  tables.add();
  tables.element.className = "inset";
  tables.element.hidden = true;

  /** @param {HTMLFormElement} form */
  const create = (form) => {
    if (!form.reportValidity()) return;
    const data = new FormData(form);
    const member = `${data.get("scope")}`;
    const names =
      member === "Tables"
        ? tables.rows.flatMap(([box]) => box.value.trim() || [])
        : data.getAll("container");
    if (member && !names.length)
      return drawer.complain(`Name the ${member.toLowerCase()} that it opens.`);
    const Name = name.value.trim();
    const members = { Name, Role: data.get("role"), ...(member ? { [member]: names } : {}) };
    const words = wordsFor("create", `the key ${Name}`);
    /** @type {CreatedKey} */
    let created;
    const work = async () => {
      created = await call("CreateKey", [], members);
      if (isFirst) accessKey.set(created.Key);
    };
    drawer.write(words, work, { instead: () => showSecret(drawer, created, isFirst) });
  };
  const fields = [
    labelled("Name", name, "What it is for, such as dashboard. Logs show this name."),
    fieldGroup("Role", "", ...roles),
    fieldGroup(
      "Opens",
      "",
      scope("", "Everything"),
      scope("Containers", "Some containers"),
      containers,
      scope("Tables", "Some tables"),
      tables.element,
    ),
  ];
  const form = drawer.fillForm(fields, "Create", create);
  form.addEventListener("input", () => {
    const member = new FormData(form).get("scope");
    containers.hidden = member !== "Containers";
    tables.element.hidden = member !== "Tables";
  });
  guardForm(drawer, form);
}
