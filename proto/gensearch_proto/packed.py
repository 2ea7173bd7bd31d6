"""Results to and from packed messages, which hold every generation's arrays and lose nothing.

Each `decode_` function gives back what the `encode_` function of the same name was given.
"""

from dataclasses import asdict
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from gensearch_core.constellation import Constellation
from gensearch_core.outline import SOURCE
from gensearch_core.solution import Answer, Candidates, Generation, Overlap, Provenance, Solution, Tracing
from gensearch_core.spec import SearchSpec
from gensearch_core.transcript import Transcript
from gensearch_proto.history import LazyHistory
from gensearch_proto.v1 import gensearch_pb2 as pb

_FLOAT32 = "<f4"  # little-endian on every machine
_NUMBERS_IN_A_POSE = 4


@overload
def encode_overlap(overlap: Overlap) -> pb.Overlap: ...


@overload
def encode_overlap(overlap: None) -> None: ...


def encode_overlap(overlap: Overlap | None) -> pb.Overlap | None:
    return None if overlap is None else pb.Overlap(**asdict(overlap))


def decode_overlap(message: pb.Overlap) -> Overlap:
    return Overlap(_optional(message, "iou_dots"), _optional(message, "iou_mistakes"))


def encode_candidates(candidates: Candidates | None) -> pb.Leaders | None:
    if candidates is None:
        return None
    return pb.Leaders(
        labels=candidates.labels.tolist(),
        fitnesses=candidates.fitnesses.tolist(),
        latents=np.asarray(candidates.latents, _FLOAT32).tobytes(),
        images=candidates.images.tobytes(),
        coverage=candidates.coverage.tobytes(),
        canny_low=candidates.canny[0],
        canny_high=candidates.canny[1],
        poses=b"" if candidates.poses is None else np.asarray(candidates.poses, _FLOAT32).tobytes(),
        image_height=candidates.images.shape[1],
        image_width=candidates.images.shape[2],
        images_are_outlines=bool(candidates.images.dtype == bool),
    )


def decode_candidates(message: pb.Leaders) -> Candidates:
    def rows(data: bytes, dtype: DTypeLike, *row_shape: int) -> np.ndarray:
        writable = bytearray(data)
        return np.frombuffer(writable, dtype).reshape(len(message.labels), *row_shape)

    height = message.image_height or SOURCE
    width = message.image_width or SOURCE
    image_dtype = bool if message.images_are_outlines else np.uint8
    return Candidates(
        latents=rows(message.latents, _FLOAT32, -1),
        images=rows(message.images, image_dtype, height, width),
        coverage=rows(message.coverage, bool, -1),
        fitnesses=np.array(message.fitnesses[:], np.float32),
        labels=np.array(message.labels[:], np.int32),
        canny=(message.canny_low, message.canny_high),
        poses=rows(message.poses, _FLOAT32, _NUMBERS_IN_A_POSE) if message.poses else None,
    )


def encode_generation(generation: Generation) -> pb.Generation:
    return pb.Generation(
        number=generation.number,
        class_shares=generation.class_shares.tolist(),
        evaluations=generation.evaluations,
        overlap=encode_overlap(generation.overlap),
        leaders=encode_candidates(generation.leaders),
        population=encode_candidates(generation.population),
        leader_names=generation.leader_names,
    )


def decode_generation(message: pb.Generation) -> Generation:
    return Generation(
        number=message.number,
        class_shares=np.array(message.class_shares[:], np.float32),
        evaluations=message.evaluations,
        overlap=decode_overlap(message.overlap) if message.HasField("overlap") else None,
        population=decode_candidates(message.population) if message.HasField("population") else None,
        leader_names=tuple(message.leader_names),
        **vars(decode_candidates(message.leaders)),
    )


def encode_answer(answer: Answer) -> pb.Solution:
    """A solution's message without its history. It has a field of the same name for each of the answer's."""
    fields: dict[str, Any] = dict(vars(answer))
    fields["provenance"] = vars(answer.provenance)
    fields["tracing"] = _encode_tracing(answer.tracing)
    return pb.Solution(**fields)


def decode_answer(message: pb.Solution) -> Answer:
    provenance = message.provenance
    return Answer(
        label=message.label,
        class_probabilities=tuple(message.class_probabilities),
        evidence=message.evidence,
        converged_at=message.converged_at,
        level=message.level,
        noise=message.noise,
        seconds=message.seconds,
        confidence=_optional(message, "confidence"),
        something_else=_optional(message, "something_else"),
        nothing=_optional(message, "nothing"),
        decision_time=_optional(message, "decision_time"),
        race_won=_optional(message, "race_won"),
        noise_evidence=_optional(message, "noise_evidence"),
        comparisons=_optional(message, "comparisons"),
        verdict=message.verdict or None,
        tracing=_decode_tracing(message.tracing) if message.HasField("tracing") else None,
        provenance=Provenance(
            model=provenance.model,
            weights_hash=provenance.weights_hash,
            class_names=tuple(provenance.class_names),
            version=provenance.version,
            hardware=provenance.hardware,
            libraries=dict(sorted(provenance.libraries.items())),
        ),
    )


def encode_solution(solution: Solution) -> pb.Solution:
    message = encode_answer(solution.answer)
    message.history.extend(map(encode_generation, solution.history))
    return message


def decode_solution(message: pb.Solution, constellation: Constellation, spec: SearchSpec, seed: int) -> Solution:
    """Join a solution's message to what was asked, which the message does not repeat."""

    def decode(data: bytes) -> Generation:
        generation = decode_generation(pb.Generation.FromString(data))
        # The transcript adds the overlap with the true dots, which the server is never told.
        recorded = Transcript(constellation, spec, seed).record(generation)
        assert isinstance(recorded, Generation)
        return recorded

    # Generations are kept as bytes, because a parsed message keeps its whole page of results in memory.
    history = LazyHistory((generation.SerializeToString() for generation in message.history), decode)
    return Solution(constellation, spec, seed, history, decode_answer(message))


def _optional(message: Any, field: str) -> Any:
    """An optional field's value, or None. Protobuf itself gives 0 for a field that was not set."""
    return getattr(message, field) if message.HasField(field) else None


def _encode_tracing(tracing: Tracing | None) -> pb.Tracing | None:
    if tracing is None:
        return None
    lines = [pb.Polyline(points=[pb.Point(x=x, y=y) for x, y in line]) for line in tracing.lines]
    return pb.Tracing(chances=tracing.chances, lines=pb.Strokes(polylines=lines))


def _decode_tracing(message: pb.Tracing) -> Tracing:
    lines = []
    for line in message.lines.polylines:
        lines.append(tuple((point.x, point.y) for point in line.points))
    return Tracing(tuple(message.chances), tuple(lines))
