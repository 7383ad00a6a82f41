// The drawer, which holds an item or a form over the page.
//
// What was typed into one ends only when it is stored or when the user agrees to discard it. A
// drawer that is left during its write, or for the sign-in page, is set aside whole, and comes
// back when its link is followed again. It is no modal dialog, as that would block the notices.

import { isUncertain } from "../server/api.js";
import { fill, h, part } from "./dom.js";
import { guarded, Notice, writeFailure } from "./notices.js";
import { go, linkTo, pageOf, refresh, storeChanged } from "./route.js";
import { button, problem, problemAt } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Words } from "./notices.js" */
/** @import { Route } from "./route.js" */

/** @type {Drawer | undefined} */
let shown;
/** @type {Map<string, Drawer>} Every drawer that lives, shown or not. */
const drawers = new Map();

/** @param {Route} route */
const slotOf = ({ path, item, form, id }) => linkTo({ path, item, form, id });

export class Drawer {
  /** What to ask before the drawer is discarded, or "" if nothing would be lost. */
  question = () => "";
  #life = new AbortController();
  signal = this.#life.signal;
  #heading = h("h2", { id: "drawer-title" });
  #body = h("div", { class: "body" });
  #outcome = h("div", { class: "outcome" });
  #notice = new Notice();
  #isWriting = false;
  #isInDoubt = false;
  #openerId = "";
  #dialog;

  /**
   * @param {Route} route
   * @param {(drawer: Drawer) => Promise<void>} load Gives it a title and its content.
   */
  constructor(route, load) {
    this.route = route;
    const close = button("Close", { id: "close", class: "quiet", click: () => this.close() });
    const top = h("div", { class: "bar" }, this.#heading, close);
    this.#dialog = h("dialog", { "aria-labelledby": "drawer-title" }, top, this.#body);
    const attempt = () => {
      this.fill(h("div", { class: "content" }, h("p", { class: "spinning muted" }, "Loading…")));
      load(this).catch((error) => {
        const path = [...route.path, ...(route.item ? [route.item] : [])];
        const again = button("Try again", { click: attempt });
        this.fill(h("div", { class: "content" }, problemAt(error, path), again));
      });
    };
    attempt();
  }

  /** @param {string} text */
  set title(text) {
    this.#heading.textContent = text;
  }

  /** @param {HTMLElement} content Its `autofocus` field gets the keyboard, or else Close does. */
  fill(content) {
    fill(this.#outcome);
    fill(this.#body, content);
    if (shown === this) this.#focus();
  }

  #focus() {
    const first = this.#dialog.querySelector("[autofocus]") ?? part("close");
    /** @type {HTMLElement} */ (first).focus();
  }

  /**
   * Fills the drawer with a form, whose first button submits it.
   * @param {Child[]} fields
   * @param {string} label That button's.
   * @param {(form: HTMLFormElement) => void} send
   * @param {Child[]} others The other buttons.
   */
  fillForm(fields, label, send, ...others) {
    /** @param {SubmitEvent} event */
    const submit = (event) => {
      event.preventDefault();
      if (!this.#isWriting) send(form);
    };
    /** @param {KeyboardEvent} event */
    const keydown = (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      form.requestSubmit();
    };
    const first = h("button", { class: "primary", "aria-keyshortcuts": "Control+Enter" }, label);
    const footer = h("footer", {}, this.#outcome, h("div", { class: "bar" }, first, ...others));
    const content = h("div", { class: "content" }, ...fields);
    const form = h("form", { novalidate: true, submit, keydown }, content, footer);
    this.fill(form);
    return form;
  }

  /**
   * Shows a failure above the form's buttons.
   * @param {unknown} error
   * @param {Child[]} remedies
   */
  complain(error, ...remedies) {
    fill(this.#outcome, problem(error), ...remedies);
  }

  /**
   * Locks the form until the work ends, so that nothing is typed which its end would lose.
   * @template T
   * @param {() => Promise<T>} work
   */
  async #whileLocked(work) {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    fill(this.#outcome);
    this.#isWriting = this.#body.inert = true;
    if (shown === this) part("close").focus();
    try {
      return await guarded(work);
    } finally {
      this.#isWriting = this.#body.inert = false;
      if (shown === this && this.#body.contains(focused)) focused.focus();
    }
  }

  /** @param {() => Promise<void>} load Fills the drawer anew, from what it holds now. */
  async reload(load) {
    try {
      await this.#whileLocked(load);
      this.#isInDoubt = false;
      if (shown === this) this.#focus();
    } finally {
      if (shown !== this) this.setAside();
    }
  }

  /**
   * Runs a write, and ends the drawer once it has succeeded.
   * @param {Words} words
   * @param {() => Promise<unknown>} work
   * @param {object} [options]
   * @param {Route} [options.next] Where to go then, if the user is still here.
   * @param {() => void} [options.instead] What to do then, in place of ending the drawer.
   * @param {(error: unknown) => [string, Child?] | undefined} [options.explain] A cause and a remedy.
   */
  async write(words, work, { next, instead, explain } = {}) {
    const notice = new Notice().wait(words.doing);
    try {
      await this.#whileLocked(work);
    } catch (error) {
      notice.close();
      const [cause, remedy] = explain?.(error) ?? [];
      const text = cause ? `${words.failed}. ${cause}` : writeFailure(words, error);
      this.#isInDoubt ||= isUncertain(error);
      this.complain(text, remedy);
      if (shown !== this) this.#notice.fail(text, ...this.#returnButtons());
      if (isUncertain(error)) storeChanged();
      return;
    }
    notice.succeed(words.done);
    this.#isInDoubt = false;
    if (instead) {
      instead();
      if (shown !== this) this.#notice.remind(`${words.done}.`, ...this.#returnButtons());
    } else {
      const isHere = shown === this;
      this.#end();
      if (isHere) return void refresh(next ?? pageOf(this.route));
    }
    storeChanged();
  }

  #returnButtons() {
    const open = button("Open it", { click: () => go(this.route) });
    return [open, button("Discard", { click: () => this.#end() })];
  }

  /** @param {Route} route */
  show(route) {
    this.route = route;
    if (shown === this) return;
    shown = this;
    this.#openerId = document.activeElement?.id ?? "";
    this.#notice.close();
    part("view").inert = part("tree").inert = true;
    fill(
      part("drawer"),
      h("div", { class: "backdrop", mousedown: () => this.close() }),
      this.#dialog,
    );
    this.#dialog.open = true;
    this.#focus();
  }

  #hide() {
    if (shown !== this) return;
    shown = undefined;
    fill(part("drawer"));
    part("view").inert = part("tree").inert = false;
    (document.getElementById(this.#openerId) ?? part("view")).focus({ preventScroll: true });
  }

  #end() {
    this.#hide();
    this.#notice.close();
    this.#life.abort();
    drawers.delete(slotOf(this.route));
  }

  /** Hides the drawer without asking, and keeps it if it holds something to lose. */
  setAside() {
    if (!this.#isWriting && !this.question()) return this.#end();
    this.#hide();
    if (this.#isWriting) return;
    this.#notice.remind(
      `“${this.#heading.textContent}” is not finished.`,
      ...this.#returnButtons(),
    );
  }

  /** False if the user chooses to stay. */
  leave() {
    const question = this.#isInDoubt
      ? "A write got no reply, and may have taken effect. Close all the same?"
      : this.question();
    if (this.#isWriting) this.#hide();
    else if (!question || confirm(question)) this.#end();
    return shown !== this;
  }

  close() {
    if (this.leave()) go(pageOf(this.route));
  }
}

export const shownDrawer = () => shown;
export const hasUnsavedDrawer = () => [...drawers.values()].some((drawer) => drawer.question());

/**
 * Leaves the shown drawer, unless the route names it. False if the user chooses to stay.
 * @param {Route} route
 */
export const leaveDrawerFor = (route) =>
  !shown || slotOf(shown.route) === slotOf(route) || shown.leave();

/**
 * @param {Route} route
 * @param {(drawer: Drawer) => Promise<void>} load
 */
export function openDrawer(route, load) {
  const drawer = drawers.get(slotOf(route)) ?? new Drawer(route, load);
  drawers.set(slotOf(route), drawer);
  drawer.show(route);
}
