// Saves a solved search as a file.
import { create } from "./dom.js";

const LINK_LIFE_MILLISECONDS = 60_000;

export function saveResult(search) {
  const line = `${JSON.stringify(describe(search))}\n`;
  save(new Blob([line], { type: "application/json" }), search, ".json");
}

export function savePicture(search, canvas) {
  canvas.toBlob((blob) => save(blob, search, ".png"));
}

function save(blob, search, suffix) {
  const link = create("a", { href: URL.createObjectURL(blob), download: `${stemOf(search)}-solved${suffix}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), LINK_LIFE_MILLISECONDS);
}

/** The stimulus's name without a file's suffix. */
function stemOf(search) {
  return search.stimulus.name.replace(/\.\w+$/, "");
}

/** The object that `gensearch solve --json` prints. A test holds it to `describe` in gensearch_core. */
function describe(search) {
  const solution = search.solution;
  const truth = search.stimulus.truth;
  const overlaps = search.steps.filter((step) => !step.isAnswer && step.overlap).map((step) => step.overlap);
  const byGeneration = (measure) => (overlaps.length ? overlaps.map((overlap) => overlap[measure] ?? null) : null);
  return {
    name: stemOf(search),
    label: solution.label,
    label_name: solution.label_name,
    confidence: solution.confidence ?? null,
    verdict: solution.verdict || null,
    something_else: solution.something_else ?? null,
    nothing: solution.nothing ?? null,
    model: solution.provenance.model,
    top: solution.top.map(({ name, weight }) => [name, weight]),
    true_name: truth?.name ?? null,
    true_label: truth?.label ?? null,
    correct: truth ? truth.name.toLowerCase() === solution.label_name.toLowerCase() : null,
    dots: solution.dots.map(({ x, y }) => [x, y]),
    file_dots: solution.file_dots.map(({ x, y }) => [Number(x.toFixed(2)), Number(y.toFixed(2))]),
    covered: solution.best.covered,
    fitness: Math.fround(solution.best.fitness), // JSON has only the first digits of this float32
    evidence: solution.evidence,
    converged_at: solution.converged_at,
    decision_time: solution.decision_time ?? null,
    race_won: solution.race_won ?? null,
    pose: solution.best.pose,
    level: solution.level,
    noise: solution.noise,
    iou_dots: solution.overlap?.iou_dots ?? null,
    iou_mistakes: solution.overlap?.iou_mistakes ?? null,
    iou_dots_by_generation: byGeneration("iou_dots"),
    iou_mistakes_by_generation: byGeneration("iou_mistakes"),
    evaluations: solution.evaluations,
    comparisons: solution.comparisons ?? null,
    seconds: solution.seconds,
    seed: Number(solution.seed),
  };
}
