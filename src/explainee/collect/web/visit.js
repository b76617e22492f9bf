// One person's visit: what the browser remembers across a reload, and the answers still to send.

const LONGEST_WAIT_MS = 8000;

/** An answer from the host that trying again cannot change. Its message is a key of the text. */
class Refusal extends Error {}

async function persistently(attempt, onTrouble) {
  for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
    try {
      const result = await attempt();
      onTrouble(false);
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      onTrouble(true);
      await new Promise((resume) => setTimeout(resume, wait * (0.5 + Math.random())));
    }
  }
}

class Visit {
  #sending = Promise.resolve();

  constructor(host, study, onTrouble) {
    this.host = host;
    this.retrying = (attempt) => persistently(attempt, onTrouble);
    this.name = JSON.stringify(["explainee", study, ...host.identity]);
    this.state = JSON.parse(localStorage.getItem(this.name));
  }

  get consented() {
    return this.state !== null;
  }

  /** Returns the name of this person's list of screens, and the steps that they have answered. */
  async join() {
    // The browser chooses its own secret, so that joining twice is joining once.
    const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
    const token = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
    this.#remember(this.state ?? { token, list: null, unsent: [] });
    const { list, answered } = await this.retrying(() => this.host.join(this.state.token));
    const unsent = list === this.state.list ? this.state.unsent : [];
    this.#remember({ ...this.state, list, unsent });
    unsent.forEach((answer) => this.#send(answer));
    return { list, answered: new Set([...answered, ...unsent.map(({ step }) => step)]) };
  }

  /** Returns at once. The answer stays in the browser until the host has acknowledged it. */
  record(answer) {
    this.#remember({ ...this.state, unsent: [...this.state.unsent, answer] });
    this.#send(answer);
  }

  /** Returns how to leave, once every answer is saved. */
  async finish() {
    await this.#sending;
    return this.retrying(() => this.host.finish());
  }

  #send(answer) {
    this.#sending = this.#sending.then(async () => {
      await this.retrying(() => this.host.save(answer));
      this.#remember({ ...this.state, unsent: this.state.unsent.filter((one) => one !== answer) });
    });
  }

  #remember(state) {
    this.state = state;
    localStorage.setItem(this.name, JSON.stringify(state));
  }
}
