// Decides which of the pointers on the pad is drawing. A finger or a palm may rest there while another finger or a pen traces.
// Points are [x, y, seconds], in the pixels of the 160 x 160 canvas.
const TAP = 1.5; // a pointer that stays within so many pixels has only touched the pad
const SLIP = 5; // and one that rests beside another may slip by so many
const PEN_NEARBY_SECONDS = 1; // a touch that begins so soon after a pen was seen is the hand that holds it

const distance = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]);
const reach = (points) => points.reduce((farthest, point) => Math.max(farthest, distance(points[0], point)), 0);

export class Pointers {
  // `onStart(stroke)` is called when a stroke begins, whose points then grow. `onEnd(stroke, keep)` is called when it ends.
  constructor(onStart, onEnd) {
    this.onStart = onStart;
    this.onEnd = onEnd;
    this.pressed = new Map(); // by pointer id: { type, points, hasRested }
    this.drawing = null; // one of those
    this.stroke = null;
    this.penSeenAt = -Infinity;
  }

  press(event, point) {
    this.noticePen(event);
    if (event.pointerType === "pen") this.dropTouches();
    if (event.pointerType === "touch" && this.isPenNearby) return;
    this.pressed.set(event.pointerId, { type: event.pointerType, points: [point], hasRested: false });
  }

  move(event, points) {
    this.noticePen(event);
    const pointer = this.pressed.get(event.pointerId);
    if (!pointer) return;
    for (const [x, y, seconds] of points) {
      const previousSeconds = pointer.points.at(-1)[2];
      pointer.points.push([x, y, Math.max(seconds, previousSeconds)]);
    }
    if (pointer === this.drawing) return;

    const moved = reach(pointer.points);
    if (moved < (pointer.hasRested ? SLIP : TAP)) return;
    if (this.drawingMovedSince(pointer.points[0][2]) < moved / 2) {
      this.startStroke(pointer);
    } else {
      this.rest(pointer); // it only slid along with the hand that draws
    }
  }

  release(event) {
    this.noticePen(event);
    if (this.pressed.get(event.pointerId) === this.drawing) this.endStroke(true);
    this.pressed.delete(event.pointerId);
  }

  releaseAll() {
    this.endStroke(true);
    this.pressed.clear();
  }

  startStroke(pointer) {
    if (this.drawing) this.endStroke(reach(this.drawing.points) >= SLIP);
    for (const other of this.pressed.values()) {
      if (other !== pointer) this.rest(other);
    }
    this.drawing = pointer;
    this.stroke = { points: pointer.points, erased_at: null, pointer: pointer.type };
    this.onStart(this.stroke);
  }

  endStroke(keep) {
    if (!this.drawing) return;
    this.drawing = null;
    this.onEnd(this.stroke, keep);
  }

  // Forgets how a pointer has moved so far.
  rest(pointer) {
    pointer.points = pointer.points.slice(-1);
    pointer.hasRested = true;
  }

  drawingMovedSince(seconds) {
    if (!this.drawing) return 0;
    const { points } = this.drawing;
    const start = points.findLastIndex((point) => point[2] <= seconds);
    return reach(points.slice(Math.max(start, 0)));
  }

  // Whatever is touching the pad when a pen comes down is the hand that holds it.
  dropTouches() {
    if (this.drawing?.type === "touch") this.endStroke(false);
    for (const [id, pointer] of this.pressed) {
      if (pointer.type === "touch") this.pressed.delete(id);
    }
  }

  noticePen(event) {
    if (event.pointerType === "pen") this.penSeenAt = performance.now();
  }

  get isPenNearby() {
    const isDown = [...this.pressed.values()].some((pointer) => pointer.type === "pen");
    return isDown || performance.now() - this.penSeenAt < PEN_NEARBY_SECONDS * 1000;
  }
}
