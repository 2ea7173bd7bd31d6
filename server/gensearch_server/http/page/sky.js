// Draws the dots, and a candidate's outline through them.

const CANVAS = 160; // the side of the search's canvas, in which all positions are given
const COLOURS = { ground: "#06080e", outline: "#40d0ff", dot: "#f5f5f5", covered: "#ffc840", uncovered: "#808698" };
const MANY_DOTS = 150; // more than these are drawn smaller

/** A Candidate message with `outline` added, which is its PNG as an image that is ready to draw. */
export async function withOutline(candidate) {
  const outline = new Image();
  outline.src = `data:image/png;base64,${candidate.outline_png}`;
  await outline.decode();
  return { ...candidate, outline };
}

/** Fill a square canvas with the dots. A candidate from `withOutline` adds its outline, and marks the dots it covers. */
export function draw(canvas, dots, candidate) {
  const context = canvas.getContext("2d");
  const scale = canvas.width / CANVAS;
  context.setTransform(scale, 0, 0, scale, 0, 0);

  // The outline is white on black. Multiplying colours its white, and lightening then colours its black.
  fill(context, "#000", "source-over");
  if (candidate) context.drawImage(candidate.outline, 0, 0, CANVAS, CANVAS);
  fill(context, COLOURS.outline, "multiply");
  fill(context, COLOURS.ground, "lighten");

  const covered = new Set(candidate?.covered);
  const radius = Math.max(dots.length > MANY_DOTS ? 0.7 : 1.3, 1.3 / scale);
  context.globalCompositeOperation = "source-over";
  context.fillStyle = COLOURS.dot;
  for (const [index, dot] of dots.entries()) {
    if (candidate) context.fillStyle = covered.has(index) ? COLOURS.covered : COLOURS.uncovered;
    context.beginPath();
    context.arc(dot.x + 0.5, dot.y + 0.5, radius, 0, 2 * Math.PI);
    context.fill();
  }
}

function fill(context, colour, blending) {
  context.fillStyle = colour;
  context.globalCompositeOperation = blending;
  context.fillRect(0, 0, CANVAS, CANVAS);
}
