// One search on the server, and all that has arrived of it.
import { call, events } from "./api.js";
import { withOutline } from "./sky.js";

const RIVALS_SHOWN = 4;
const POLL_MILLISECONDS = 1000;
const SLOW_START_MILLISECONDS = 3000;

/**
 * A stimulus, as the page keeps it.
 * @typedef {object} Stimulus
 * @property {string} name
 * @property {string} picture The file's bytes, in base64.
 * @property {{x: number, y: number}[]} dots On the canvas.
 * @property {{name: string, label: ?number, dots: number[]}} [truth] Only an example has it.
 */

/**
 * What the page shows at one position of its slider: a generation or, last of all, the answer.
 * @typedef {object} Step
 * @property {number} generation Its number. The answer has that of the last generation.
 * @property {boolean} isAnswer
 * @property {object} best The candidate in the large picture.
 * @property {object[]} rivals The fittest candidates of other classes.
 * @property {object} [overlap] Of `best` with the drawing, or else with the truth.
 */

export class Search {
  /** @type {"running" | "solved" | "stopped" | "failed"} */
  state = "running";
  /** @type {Step[]} */
  steps = [];
  /** The server's Solution message, once it has come. */
  solution = null;
  /** Whether the first generation is taking long to come. */
  isSlowToStart = false;
  /** While the search waits for the server to download a network: {received_bytes, total_bytes}. */
  download = null;

  #controller = new AbortController();

  /**
   * @param {Stimulus} stimulus
   * @param {{model: string, preset: string}} settings
   * @param {{name: string, dots: number[]}} [drawing] A drawing to compare with, and the dots that it covers.
   */
  constructor(stimulus, settings, drawing) {
    this.stimulus = stimulus;
    this.settings = settings;
    this.drawing = drawing;
  }

  /** Search until it is solved or stopped, and call `onChange` at each piece of news. It throws if the search fails. */
  async run(onChange) {
    this.#watchStart(onChange);
    try {
      await this.#receive(onChange);
      this.state = "solved";
    } catch (error) {
      this.state = this.#controller.signal.aborted ? "stopped" : "failed";
      if (this.state === "failed") throw error;
    } finally {
      onChange();
    }
  }

  stop() {
    this.#controller.abort();
  }

  get isStarting() {
    return this.state === "running" && this.steps.length === 0;
  }

  #request() {
    const { name, picture, truth } = this.stimulus;
    const request = { stimulus: { name, picture }, search: this.settings };
    if (truth) request.truth = { covered: { indices: truth.dots } };
    if (this.drawing) request.reference = { covered: { indices: this.drawing.dots } };
    return request;
  }

  async #receive(onChange) {
    let generation;
    for await (const { name, content } of events("v1/solve/events", this.#request(), this.#controller.signal)) {
      if (name === "generation") generation = content;
      this.steps.push(await stepOf(content, generation));
      if (name === "solution") {
        this.solution = content;
        return;
      }
      onChange();
    }
  }

  /** The stream is silent until the first generation, so until then we ask whether a download is the cause. */
  async #watchStart(onChange) {
    const startedAt = performance.now();
    while (true) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      if (!this.isStarting) return;
      this.download = await call("download.json").catch(() => null); // the search reports a server that has gone
      this.isSlowToStart = performance.now() - startedAt > SLOW_START_MILLISECONDS;
      onChange();
    }
  }
}

/** The step for a generation or a solution. A solution has no rivals of its own, so they are the latest generation's. */
async function stepOf(message, latestGeneration) {
  const leaders = [latestGeneration.best, ...latestGeneration.alternatives];
  const rivals = leaders.filter((leader) => leader.label !== message.best.label).slice(0, RIVALS_SHOWN);
  return {
    generation: latestGeneration.number,
    isAnswer: message !== latestGeneration,
    best: await withOutline(message.best),
    rivals: await Promise.all(rivals.map(withOutline)),
    overlap: message.overlap,
  };
}
