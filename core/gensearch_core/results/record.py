"""One result as one .npz file: its arrays, and a JSON header for the rest. Nothing in it is pickled."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.results.archive import pack_arrays, unpack_arrays, verified_checksum
from gensearch_core.solution import Answer, Candidates, Failure, Generation, Overlap, Provenance, Solution, Tracing
from gensearch_core.spec import as_tuples, stored_spec

ADVICE = "run the same solve command again to replace it"

# Each of these arrays holds the candidates of all generations end to end. `poses` is absent if the pose was fixed.
_CANDIDATE_ARRAYS = ("latents", "images", "coverage", "fitnesses", "labels", "poses")
_POPULATION_PREFIX = "population_"  # the same arrays for whole populations, beside those for the leaders


class Record(NamedTuple):
    """What a record's file holds. Version 1 of the format has neither `run` nor `checksum`."""

    result: Solution | Failure
    row: dict[str, Any]  # its row of summary.csv
    run: str | None  # the identity of its run
    checksum: str | None


def encode_record(result: Solution | Failure, row: dict[str, Any], run: str) -> bytes:
    """The bytes of a record's file, given the result, its row of the summary and the identity of its run."""
    header: dict[str, Any] = {"summary": row, "run": run}
    arrays = {}
    if isinstance(result, Solution):
        header |= _header_of(result)
        arrays = _arrays_of(result)
    else:
        header["failure"] = result
    text = json.dumps(header, default=_as_json_value, check_circular=False)
    return pack_arrays({"header": np.frombuffer(text.encode(), np.uint8), **arrays})


def read_record(path: Path) -> Record:
    """Read and verify a record's file.

    Raises:
        InputError: If the file is missing or damaged, or needs a newer GenSearch. The message starts with the path.
    """
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {ADVICE}") from None
    try:
        checksum = verified_checksum(content)
        arrays = unpack_arrays(content)
        header = json.loads(arrays["header"].tobytes())
        result = Failure(**header["failure"]) if "failure" in header else _decode_solution(header, arrays)
        return Record(result, dict(header["summary"]), header.get("run"), checksum)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception:  # zipfile, zlib and NumPy have no common kind of error for bad bytes
        raise InputError(f"{path}: is damaged; {ADVICE}") from None


def _as_json_value(value: Any) -> Any:
    """A dataclass as a dictionary, or an array as a list. `asdict` would be slower, since it copies everything."""
    return vars(value) if is_dataclass(value) else value.tolist()


def _header_of(solution: Solution) -> dict[str, Any]:
    generations = [
        {
            "number": generation.number,
            "leaders": len(generation.labels),
            "population": len(generation.population or ()),
            "leader_names": generation.leader_names,
            "evaluations": generation.evaluations,
            "canny": generation.canny,
            "overlap": generation.overlap,
        }
        for generation in solution.history
    ]
    return {
        "constellation": solution.constellation,
        "spec": solution.spec,
        "seed": solution.seed,
        "answer": solution.answer,
        "generations": generations,
    }


def _arrays_of(solution: Solution) -> dict[str, np.ndarray]:
    leaders = [generation.leaders for generation in solution.history]
    populations = [generation.population for generation in solution.history if generation.population]
    arrays = _join_groups(leaders)
    if populations:
        arrays |= _join_groups(populations, _POPULATION_PREFIX)
    arrays["class_shares"] = np.array([generation.class_shares for generation in solution.history])
    return arrays


def _join_groups(groups: list[Candidates], prefix: str = "") -> dict[str, np.ndarray]:
    """Put the groups' arrays end to end."""
    arrays = {}
    for name in _CANDIDATE_ARRAYS:
        if getattr(groups[0], name) is not None:
            arrays[prefix + name] = np.concatenate([getattr(group, name) for group in groups])
    return arrays


def _split_groups(arrays: Mapping[str, np.ndarray], sizes: list[int], prefix: str = "") -> list[dict[str, Any]]:
    """Undo `_join_groups`: each group's arrays, by name. A group of size 0 has none."""
    joined = {name: arrays[prefix + name] for name in _CANDIDATE_ARRAYS if prefix + name in arrays}
    groups = []
    start = 0
    for size in sizes:
        end = start + size
        groups.append({name: array[start:end] for name, array in joined.items()} if size else {})
        start = end
    return groups


def _decode_solution(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Solution:
    return Solution(
        constellation=_decode_constellation(header["constellation"]),
        spec=stored_spec(header["spec"]),
        seed=header["seed"],
        history=_decode_history(header["generations"], arrays),
        answer=_decode_answer(header["answer"]),
    )


def _decode_constellation(stored: dict[str, Any]) -> Constellation:
    fields = dict(stored)
    fields["frame"] = Frame(**stored["frame"])
    return Constellation(**fields)


def _decode_history(generations: list[dict[str, Any]], arrays: Mapping[str, np.ndarray]) -> tuple[Generation, ...]:
    leader_counts = [fields["leaders"] for fields in generations]
    population_sizes = [fields.get("population", 0) for fields in generations]
    all_leaders = _split_groups(arrays, leader_counts)
    populations = _split_groups(arrays, population_sizes, _POPULATION_PREFIX)

    history = []
    for fields, class_shares, leaders, population in zip(
        generations, arrays["class_shares"], all_leaders, populations, strict=True
    ):
        canny = tuple(fields["canny"])
        generation = Generation(
            number=fields["number"],
            class_shares=class_shares,
            evaluations=fields["evaluations"],
            canny=canny,
            overlap=Overlap(**fields["overlap"]) if fields["overlap"] else None,
            population=Candidates(**population, canny=canny) if population else None,
            leader_names=tuple(fields.get("leader_names", ())),
            **leaders,
        )
        history.append(generation)
    return tuple(history)


def _decode_answer(stored: dict[str, Any]) -> Answer:
    """A field that was added to Answer after the record was written takes its default."""
    fields = _with_tuples(stored)
    fields["provenance"] = Provenance(**_with_tuples(stored["provenance"]))
    if stored.get("tracing"):
        fields["tracing"] = Tracing(**_with_tuples(stored["tracing"]))
    return Answer(**fields)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has only lists, and the value types have tuples."""
    return {name: as_tuples(value) for name, value in fields.items()}
