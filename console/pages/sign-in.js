// Asks for an access key.

import { accessKey } from "../server/api.js";
import { h } from "../ui/dom.js";
import { refresh } from "../ui/route.js";
import { problem } from "../ui/widgets.js";

/** @import { Refusal } from "../server/api.js" */

/** @param {Refusal} refusal */
export function signInView(refusal) {
  const input = h("input", {
    id: "access-key",
    type: "password",
    autocomplete: "off",
    required: true,
  });
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    accessKey.set(input.value.trim());
    refresh();
  };
  // No key helps when an open server refuses the name that it was reached by.
  const isOpen = refusal.detail?.includes("without an access key");
  return h(
    "form",
    { class: "panel sign-in", submit },
    h("h1", {}, "This server needs a key"),
    h("p", { class: "muted" }, "It is kept in this tab until you close it."),
    isOpen
      ? problem(refusal.detail)
      : accessKey.get() &&
          problem("The server refused that key. It is wrong, or has been revoked."),
    h("label", { for: "access-key" }, "Access key"),
    input,
    h("button", { class: "primary" }, "Open"),
  );
}
