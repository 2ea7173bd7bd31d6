// One trial: the cross, the drawing and the question. After a reload it goes on where it was, on the same clock.
import { Pad, rounded } from "./pad.js";
import { clicked, element, show, submitted, wait } from "./screens.js";
import { call } from "./server.js";
import { stimulusSize } from "./sizing.js";

const CLOCK_TICK_MS = 200;

const pad = new Pad(element("pad"), (painted) => {
  const hasInk = painted.visibleStrokes.length > 0;
  element("undo").disabled = !hasInk;
  element("clear").disabled = !hasInk;
  element("done").disabled = !painted.takesInk;
});
element("undo").onclick = () => pad.erase(pad.visibleStrokes.slice(-1));
element("clear").onclick = () => pad.erase(pad.visibleStrokes);

// Counts down until `finished` resolves, and says whether the time ran out first. `deadline` is on the trial's clock.
async function timesOut(finished, deadline) {
  const inTime = finished.then(() => false);
  if (deadline === Infinity) return inTime;
  const clock = element("clock");
  const secondsLeft = () => Math.max(0, deadline - pad.seconds());
  const tick = () => { clock.textContent = `${Math.ceil(secondsLeft())} s left`; };
  const ticking = setInterval(tick, CLOCK_TICK_MS);
  tick();
  const timedOut = await Promise.race([inTime, wait(secondsLeft()).then(() => true)]);
  clearInterval(ticking);
  clock.textContent = "";
  return timedOut;
}

async function loadedPicture(address) {
  const picture = new Image();
  picture.src = address;
  await picture.decode();
  return picture;
}

export class Trial {
  // `state` is the server's description of the trial. `draft` keeps these fields across a reload:
  //   shownAt  when the stimulus appeared, in milliseconds since 1970
  //   size     the smallest size at which it was shown
  //   strokes  the ink so far
  //   drawing  the drawing, once it has ended
  //   entries  the answer and the confidence so far
  constructor(settings, state, draft, memory) {
    this.settings = settings;
    this.state = state;
    this.draft = draft;
    this.memory = memory;
    this.drawingLimit = settings.drawing_seconds ?? Infinity;
    this.hadInput = false;
  }

  // Resolves with the response to save.
  async run() {
    const { settings, state, draft } = this;
    if (state.drawing && !draft.fields.drawing) draft.update({ drawing: state.drawing }); // from another browser
    this.picture = state.picture && (await loadedPicture(state.picture));
    const elapsed = await this.begin();

    this.layOut();
    if (elapsed === null) await this.fixate();
    this.showStimulus(elapsed);
    if (settings.drawing && !draft.fields.drawing) await this.draw();
    const answer = await this.ask();

    pad.close();
    this.setPhase("saving");
    if (!settings.drawing) return { ...draft.fields.size, ...answer, strokes: [], rt: answer.answer_rt };
    const { drawing } = draft.fields;
    return { ...drawing, ...answer, timed_out: drawing.timed_out || answer.timed_out };
  }

  // Resolves with the seconds for which the clock has already run, or null if the stimulus was never shown.
  async begin() {
    const { shownAt } = this.draft.fields;
    const reply = await call("begin", () => ({
      ...this.memory.visit,
      index: this.state.index,
      elapsed: shownAt ? Math.max(0, Date.now() - shownAt) / 1000 : null,
    }));
    return reply.elapsed;
  }

  // Tells the server how far the trial has come, without waiting for its reply.
  checkpoint() {
    const { onset } = pad; // the pad may have gone on to the next trial before this arrives
    const { drawing } = this.draft.fields;
    const elapsed = () => Math.max(0, performance.now() - onset) / 1000;
    call("checkpoint", () => ({ ...this.memory.visit, index: this.state.index, elapsed: elapsed(), drawing }));
  }

  layOut() {
    const { index, practice, total } = this.state;
    const kept = this.draft.fields;
    element("progress").textContent =
      index < practice ? `Practice ${index + 1} of ${practice}` : `Picture ${index - practice + 1} of ${total - practice}`;
    show("trial");
    pad.reset(kept.drawing?.strokes ?? kept.strokes ?? [], (strokes) => this.draft.update({ strokes }));
    this.fitToWindow();

    const noticeInput = () => { this.hadInput = true; };
    window.onpointerdown = noticeInput;
    window.onkeydown = noticeInput;
    window.oninput = noticeInput;
  }

  fitToWindow() {
    const aspect = this.picture ? this.picture.width / this.picture.height : 1;
    const size = stimulusSize(this.settings, this.state.calibration, aspect);
    pad.resize(size.size_pixels, aspect);
    const smallest = this.draft.fields.size?.size_pixels ?? Infinity;
    if (size.size_pixels < smallest) this.draft.update({ size });
  }

  // The phases are fixating, drawing, answering and saving. Without drawing, "choosing" has the question under the stimulus.
  setPhase(phase) {
    element("trial").className = phase;
    element("question").hidden = phase !== "answering" && phase !== "choosing";
    element("tools").hidden = !this.settings.drawing || phase === "answering" || phase === "saving";
  }

  async fixate() {
    this.setPhase("fixating");
    pad.showFixationCross();
    await wait(this.settings.fixation_seconds);
    await new Promise(requestAnimationFrame);
  }

  showStimulus(elapsed) {
    const { dots, dot_scale, smooth } = this.state;
    pad.startClock(elapsed ?? 0);
    if (!this.draft.fields.drawing && pad.seconds() < this.drawingLimit) {
      pad.show({ dots, dotScale: dot_scale, picture: this.picture, smooth }, this.settings.drawing);
      this.fitToWindow(); // the window may have changed during the cross
    }
    window.onresize = () => {
      if (pad.stimulus) this.fitToWindow();
    };
    if (elapsed === null) {
      this.draft.update({ shownAt: Date.now() });
      this.checkpoint();
    }
  }

  async draw() {
    this.setPhase("drawing");
    const timed_out = await timesOut(clicked("done"), this.drawingLimit);
    pad.close();
    const rt = Math.min(pad.seconds(), this.drawingLimit);
    this.draft.update({ drawing: { strokes: pad.strokes, rt, timed_out, ...this.draft.fields.size }, strokes: [] });
    this.checkpoint();
  }

  async ask() {
    const { settings, draft } = this;
    const form = element("question");
    const readEntries = () => {
      const chosen = new FormData(form);
      const confidence = chosen.has("confidence") ? Number(chosen.get("confidence")) : null;
      return { answer: chosen.get("choices") ?? form.elements.typed.value, confidence };
    };
    this.restoreEntries(form);
    form.oninput = () => draft.update({ entries: readEntries() });
    this.setPhase(settings.drawing ? "answering" : "choosing");
    element("typed").focus();

    // Without drawing, the stimulus is still there, and its limit runs beside that of the answer.
    let hiding = null;
    if (!settings.drawing && settings.drawing_seconds) {
      hiding = setTimeout(() => pad.close(), (this.drawingLimit - pad.seconds()) * 1000);
    }
    const askedAt = draft.fields.drawing?.rt ?? 0;
    const deadline = askedAt + (settings.answer_seconds ?? Infinity);
    const timed_out = await timesOut(submitted(form), deadline);
    clearTimeout(hiding);
    const answeredAt = Math.min(pad.seconds(), deadline);
    return { ...readEntries(), timed_out, answer_rt: rounded(Math.max(0, answeredAt - askedAt)) };
  }

  restoreEntries(form) {
    const { answer = "", confidence = null } = this.draft.fields.entries ?? {};
    form.reset();
    if (!this.settings.choices.length) form.elements.typed.value = answer;
    for (const button of form.querySelectorAll("#choices input")) button.checked = button.value === answer;
    for (const button of form.querySelectorAll("#confidence input")) button.checked = Number(button.value) === confidence;
  }
}
