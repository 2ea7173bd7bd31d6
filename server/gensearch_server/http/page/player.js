// Plays a search's steps at a pace that the eye can follow, or lets the user step through them.
import { showSearch } from "./view.js";

const STEP_MILLISECONDS = 250;
const prefersStillness = matchMedia("(prefers-reduced-motion)").matches;

export class Player {
  /** The Search that is on the page. */
  search = null;
  position = 0;
  #isPlaying = false;

  constructor() {
    setInterval(() => this.#advance(), STEP_MILLISECONDS);
  }

  /** Show a search from its start, and follow it as its steps arrive. */
  play(search) {
    this.search = search;
    this.position = 0;
    this.#isPlaying = true;
    this.refresh();
  }

  /** Show a search at its last step. */
  showEnd(search) {
    this.search = search;
    this.pauseAt(search.steps.length - 1);
  }

  /** Stop playing, and show the step that is nearest to `position`. */
  pauseAt(position) {
    this.position = Math.max(0, Math.min(position, this.search.steps.length - 1));
    this.#isPlaying = false;
    this.refresh();
  }

  refresh() {
    showSearch(this.search, this.position);
  }

  #advance() {
    if (!this.#isPlaying) return;
    const last = this.search.steps.length - 1;
    if (this.position >= last) return;
    this.position = prefersStillness ? last : this.position + 1;
    this.refresh();
  }
}
