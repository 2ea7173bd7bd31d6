// The stimulus, and the strokes drawn over it. Points are [x, y, seconds], in the pixels of the 160 x 160 canvas.
const CANVAS = 160, DOT = "#fafafa", INK = "#ff9a4d";
const rounded = (value) => Math.round(value * 1000) / 1000;

export class Pad {
  constructor(canvas, onChange) {
    Object.assign(this, { canvas, onChange, dots: [], picture: null, strokes: [], open: false, pointer: null });
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => { if (event.pointerId === this.pointer) this.pointer = null; };
    // Or a quick stroke counts as a fling, and the next tap only stops it.
    canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    canvas.oncontextmenu = (event) => event.preventDefault();
  }

  // `size` is the height. Only a picture can be wider than that.
  fixate(size, aspect) {
    Object.assign(this, { dots: [], strokes: [] });
    Object.assign(this.canvas.style, { width: `${size * aspect}px`, height: `${size}px` });
    Object.assign(this.canvas, { width: Math.round(size * aspect * devicePixelRatio), height: Math.round(size * devicePixelRatio) });
    const pen = this.paint();
    pen.translate(((aspect - 1) * CANVAS) / 2, 0);
    pen.fillStyle = "#888";
    pen.fillRect(76.5, 79.25, 6, 0.5);
    pen.fillRect(79.25, 76.5, 0.5, 6);
  }

  show(dots, picture, open) {
    Object.assign(this, { dots, picture, open, onset: performance.now() });
    this.paint();
  }

  // The dots go, so that the time limit is also the time for looking.
  close() {
    Object.assign(this, { dots: [], picture: null, open: false, pointer: null });
    this.paint();
  }

  seconds(moment = performance.now()) {
    return rounded(Math.max(0, moment - this.onset) / 1000);
  }

  get visible() {
    return this.strokes.filter((stroke) => stroke.erased_at === null);
  }

  erase(strokes) {
    if (!this.open) return;
    const now = this.seconds();
    for (const stroke of strokes) stroke.erased_at = now;
    this.pointer = null;
    this.paint();
  }

  press(event) {
    if (!this.open || this.pointer !== null || event.button !== 0) return;
    this.pointer = event.pointerId;
    this.canvas.setPointerCapture(event.pointerId);
    this.strokes.push({ points: [], erased_at: null, pointer: event.pointerType });
    this.extend([event]);
  }

  move(event) {
    if (event.pointerId !== this.pointer) return;
    const samples = event.getCoalescedEvents?.() ?? [];
    this.extend(samples.length ? samples : [event]);
  }

  extend(events) {
    const box = this.canvas.getBoundingClientRect(), points = this.strokes.at(-1).points;
    const onCanvas = (offset) => rounded((offset / box.width) * CANVAS - 0.5);
    for (const event of events) {
      const time = Math.max(this.seconds(event.timeStamp), points.at(-1)?.[2] ?? 0);
      points.push([onCanvas(event.clientX - box.left), onCanvas(event.clientY - box.top), time]);
    }
    this.paint();
  }

  paint() {
    const pen = this.canvas.getContext("2d"), scale = this.canvas.height / CANVAS;
    pen.setTransform(scale, 0, 0, scale, scale / 2, scale / 2);
    pen.clearRect(-1, -1, this.canvas.width / scale + 2, CANVAS + 2);
    pen.imageSmoothingEnabled = !Number.isInteger(scale); // or a grating's lines would differ in width
    if (this.picture) pen.drawImage(this.picture, -0.5, -0.5);
    Object.assign(pen, { lineCap: "round", lineJoin: "round", lineWidth: 1, strokeStyle: INK, fillStyle: DOT });
    for (const { points } of this.visible) {
      pen.beginPath();
      for (const [x, y] of [points[0], ...points]) pen.lineTo(x, y);
      pen.stroke();
    }
    for (const [x, y] of this.dots) {
      pen.fillRect(x - 1.5, y - 0.5, 3, 1);
      pen.fillRect(x - 0.5, y - 1.5, 1, 3);
    }
    this.onChange(this);
    return pen;
  }
}
