// The stimulus, the strokes drawn over it, and the trial's clock.
// Points are [x, y, seconds], in the pixels of the 160 x 160 canvas.
import { Pointers } from "./pointers.js";

const CANVAS = 160;
const CENTRE = (CANVAS - 1) / 2;
const DOT_COLOUR = "#fafafa";
const INK_COLOUR = "#ff9a4d";
const CROSS = { colour: "#888", length: 6, thickness: 0.5 };
const MAIN_BUTTON = 0;

export const rounded = (value) => Math.round(value * 1000) / 1000;

function fillCross(context, x, y, length, thickness) {
  context.fillRect(x - length / 2, y - thickness / 2, length, thickness);
  context.fillRect(x - thickness / 2, y - length / 2, thickness, length);
}

export class Pad {
  // `onPaint(pad)` is called whenever the pad has been painted.
  constructor(canvas, onPaint) {
    this.canvas = canvas;
    this.onPaint = onPaint;
    this.stimulus = null;
    this.strokes = [];
    this.takesInk = false;
    this.pointers = new Pointers(
      (stroke) => this.strokes.push(stroke),
      (stroke, keep) => this.endStroke(stroke, keep),
    );

    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.pointers.release(event);
    canvas.onpointercancel = (event) => this.pointers.release(event);
    // Without this, a quick stroke counts as a fling, and the next tap only stops it.
    canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    canvas.oncontextmenu = (event) => event.preventDefault();
  }

  // Starts a trial with these strokes. `onInk(strokes)` is called whenever one ends or is erased.
  reset(strokes, onInk) {
    this.stimulus = null;
    this.strokes = strokes;
    this.onInk = onInk;
  }

  // `height` is in CSS pixels. Only a picture can be wider than it is high.
  resize(height, aspect) {
    this.pointers.releaseAll();
    this.canvas.style.width = `${height * aspect}px`;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(height * aspect * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.paint();
  }

  showFixationCross() {
    this.paint();
    const context = this.canvas.getContext("2d");
    const extraWidth = (this.canvas.width / this.canvas.height - 1) * CANVAS;
    context.fillStyle = CROSS.colour;
    fillCross(context, CENTRE + extraWidth / 2, CENTRE, CROSS.length, CROSS.thickness);
  }

  show(stimulus, takesInk) {
    this.stimulus = stimulus;
    this.takesInk = takesInk;
    this.paint();
  }

  // Hides the stimulus and keeps the ink, so that the limit for drawing is also the limit for looking.
  close() {
    this.pointers.releaseAll();
    this.show(null, false);
  }

  startClock(elapsedSeconds) {
    this.onset = performance.now() - elapsedSeconds * 1000;
  }

  // The time since the stimulus appeared.
  seconds(moment = performance.now()) {
    return rounded(Math.max(0, moment - this.onset) / 1000);
  }

  get visibleStrokes() {
    return this.strokes.filter((stroke) => stroke.erased_at === null);
  }

  erase(strokes) {
    if (!this.takesInk) return;
    this.pointers.releaseAll();
    const now = this.seconds();
    for (const stroke of strokes) stroke.erased_at = now;
    this.onInk(this.strokes);
    this.paint();
  }

  press(event) {
    if (!this.takesInk || event.button !== MAIN_BUTTON) return;
    this.endStrokeIfPadMoved();
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.press(event, this.pointOf(event));
  }

  move(event) {
    this.endStrokeIfPadMoved();
    const coalesced = event.getCoalescedEvents?.() ?? [];
    const samples = coalesced.length ? coalesced : [event];
    this.pointers.move(event, samples.map((sample) => this.pointOf(sample)));
    if (this.pointers.drawing) this.paint();
  }

  endStroke(stroke, keep) {
    if (!keep) this.strokes.splice(this.strokes.indexOf(stroke), 1);
    this.onInk(this.strokes);
    this.paint();
  }

  // When a tablet is turned or the page scrolls, a line would otherwise jump under a finger that lay still.
  endStrokeIfPadMoved() {
    const position = JSON.stringify([this.canvas.getBoundingClientRect(), innerWidth, innerHeight]);
    if (position !== this.position) this.pointers.releaseAll();
    this.position = position;
  }

  pointOf(event) {
    const box = this.canvas.getBoundingClientRect();
    const onCanvas = (offset) => rounded((offset / box.height) * CANVAS - 0.5); // 0 is the first pixel's centre
    return [onCanvas(event.clientX - box.left), onCanvas(event.clientY - box.top), this.seconds(event.timeStamp)];
  }

  paint() {
    const context = this.canvas.getContext("2d");
    const scale = this.canvas.height / CANVAS;
    const { dots = [], dotScale = 1, picture, smooth } = this.stimulus ?? {};
    context.setTransform(scale, 0, 0, scale, scale / 2, scale / 2);
    context.clearRect(-1, -1, this.canvas.width / scale + 2, CANVAS + 2);

    // At a fractional scale, a grating's lines would differ in width without smoothing.
    context.imageSmoothingEnabled = smooth || !Number.isInteger(scale);
    if (picture) context.drawImage(picture, -0.5, -0.5);

    Object.assign(context, { lineCap: "round", lineJoin: "round", lineWidth: 1, strokeStyle: INK_COLOUR });
    for (const { points } of this.visibleStrokes) {
      context.beginPath();
      for (const [x, y] of points) context.lineTo(x, y);
      context.stroke();
    }

    const cssPixel = devicePixelRatio / scale;
    const thickness = Math.max(dotScale, Math.min(1, cssPixel));
    context.fillStyle = DOT_COLOUR;
    for (const [x, y] of dots) fillCross(context, x, y, 3 * thickness, thickness);
    this.onPaint(this);
  }
}
