// Sends an item's write so that a lost reply is harmless. Each write has an idempotency token,
// and one that is sent again with it gets the first reply, not a false condition.

import { call, isRefusal, isUncertain, NoReply, pause } from "./api.js";

/** @import { Path } from "../values/types.js" */

const RESEND_PAUSES_MS = [200, 1000];
// The form is locked meanwhile, so a reply that never comes must not hold it for ever.
const PATIENCE_MS = 20_000;
const SLOWEST_BYTES_PER_MS = 50;

const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Committer {
  /** @type {{intent: string, members: object} | undefined} The last write, if it had no outcome. */
  #open;
  /** Whether a write was given up without an outcome, and so may be what changed the item. */
  hasStrayWrite = false;

  /**
   * @param {Path} directory
   * @param {"Put" | "Delete"} kind
   * @param {object} write The operation's members.
   * @param {() => Promise<object>} [more] Others, which may differ each time they are worked out.
   */
  async commit(directory, kind, write, more) {
    const intent = JSON.stringify([directory, kind, write]);
    if (this.#open && this.#open.intent !== intent) {
      this.hasStrayWrite = true;
      this.#open = undefined;
    }
    const members = this.#open?.members ?? {
      Operations: [{ [kind]: { ...write, ...(await more?.()) } }],
      IdempotencyToken: newToken(),
    };
    const patience = PATIENCE_MS + Math.ceil(intent.length / SLOWEST_BYTES_PER_MS);
    for (let attempt = 0; ; ++attempt) {
      try {
        await call("Transact", directory, members, AbortSignal.timeout(patience));
        this.#open = undefined;
        return;
      } catch (error) {
        // Only a 400 shows that the server looked for the token, and did not find it.
        if (isRefusal(error, 400)) this.#open = undefined;
        if (isUncertain(error)) this.#open = { intent, members };
        if (!this.#open || isRefusal(error, 401)) throw error;
        if (attempt === RESEND_PAUSES_MS.length) throw new NoReply();
        await pause(RESEND_PAUSES_MS[attempt]);
      }
    }
  }
}
