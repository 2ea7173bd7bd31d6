"""Solving a set under one spec, keeping each result as it comes so that an interrupted run carries on."""

import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy.stimuli import Stimuli
from gensearch import Failure, SearchSpec, Solution, Solver, __version__
from gensearch_core.iou import overlap
from gensearch_models.model import load_model


@dataclass(frozen=True)
class Trial:
    stimuli: Stimuli
    count: int
    spec: SearchSpec
    model: str = ""  # the data set's own, unless named


class Outcomes:
    """One array for each thing recorded, with a row for each constellation."""

    def __init__(self, records: list[dict]) -> None:
        self.records = records

    def __getitem__(self, key: str) -> np.ndarray:
        return np.array([record[key] for record in self.records])

    def __len__(self) -> int:
        return len(self.records)

    @property
    def correct(self) -> np.ndarray:
        return self["label"] == self["true_label"]


class TrialStore:
    def __init__(self, folder: Path, solver: Solver) -> None:
        self.folder = folder
        self.solver = solver
        folder.mkdir(parents=True, exist_ok=True)

    def outcomes(self, trial: Trial) -> Outcomes:
        model = trial.model or trial.stimuli.dataset
        identity = [asdict(trial.stimuli), asdict(trial.spec), load_model(model).weights_hash, __version__]
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]
        path = self.folder / f"{Path(model).name}-{trial.spec.generator}-{digest}.jsonl"
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        lines = [line for line in lines if line.endswith("\n")]  # the last may have been cut off
        if trial.count > len(lines):
            missing = trial.stimuli.first(trial.count)[len(lines) :]
            print(f"{path.name}: {len(missing)} to solve", file=sys.stderr)
            with path.open("r+" if lines else "w") as file:
                file.seek(file.truncate(sum(map(len, lines))))
                lines += self._solve(missing, model, trial.spec, file)
        return Outcomes([json.loads(line) for line in lines[: trial.count]])

    def _solve(self, items: list, model: str, spec: SearchSpec, file) -> list[str]:
        lines = []
        for solution in self.solver.solve_set(items, model, preset=spec):
            if isinstance(solution, Failure):
                raise SystemExit(solution.error)
            lines.append(json.dumps(_record(solution)) + "\n")
            file.write(lines[-1])
            file.flush()
        return lines


class LazyResults(Mapping[tuple, Outcomes]):
    """A trial is solved when it is first asked for. `count` stands in for every trial's own."""

    def __init__(self, trials: dict[tuple, Trial], store: TrialStore, count: int | None) -> None:
        self._trials = trials
        self._store = store
        self._count = count

    def __getitem__(self, key: tuple) -> Outcomes:
        trial = self._trials[key]
        return self._store.outcomes(replace(trial, count=self._count or trial.count))

    def __iter__(self) -> Iterator[tuple]:
        return iter(self._trials)

    def __len__(self) -> int:
        return len(self._trials)


def _record(solution: Solution) -> dict:
    item = solution.constellation
    covered = solution.best.covered
    return {
        "true_label": item.true_label,
        "label": solution.label,
        "confidence": solution.confidence,
        "evidence": solution.evidence,
        "level": solution.answer.level,
        "noise": solution.answer.noise,
        "converged_at": solution.answer.converged_at,
        "decision_time": solution.answer.decision_time,
        "evaluations": solution.evaluations,
        "iou_dots": None if item.true_dots is None else overlap(covered, item.true_dots).iou_dots or 0,
        "covered": len(covered),
        "covered_true": 0 if item.true_dots is None else len(np.intersect1d(covered, item.true_dots)),
        "true_dots": 0 if item.true_dots is None else len(item.true_dots),
        "outline": int(solution.best.outline.sum()),
        "hardware": solution.answer.provenance.hardware,
    }
