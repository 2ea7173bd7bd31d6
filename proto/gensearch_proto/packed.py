"""Results to and from messages without losing a bit, for programs."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.outline import SOURCE
from gensearch_core.solution import Answer, Generation, Overlap, Provenance, Solution
from gensearch_core.spec import SearchSpec
from gensearch_core.transcript import Transcript
from gensearch_proto.v1 import gensearch_pb2 as pb


def encode_overlap(overlap: Overlap | None) -> pb.Overlap | None:
    return None if overlap is None else pb.Overlap(**asdict(overlap))


def decode_overlap(message: pb.Overlap) -> Overlap:
    return Overlap(
        message.iou_dots if message.HasField("iou_dots") else None,
        message.iou_mistakes if message.HasField("iou_mistakes") else None,
    )


def encode_generation(generation: Generation) -> pb.Generation:
    leaders = pb.Leaders(
        labels=generation.labels.tolist(),
        fitnesses=generation.fitnesses.tolist(),
        latents=np.asarray(generation.latents, "<f4").tobytes(),
        images=generation.images.tobytes(),
        coverage=generation.coverage.tobytes(),
        canny_low=generation.canny[0],
        canny_high=generation.canny[1],
    )
    return pb.Generation(
        number=generation.number,
        class_shares=generation.class_shares.tolist(),
        evaluations=generation.evaluations,
        overlap=encode_overlap(generation.overlap),
        leaders=leaders,
    )


def decode_generation(message: pb.Generation) -> Generation:
    leaders = message.leaders
    rows = len(leaders.labels)
    return Generation(
        number=message.number,
        latents=np.frombuffer(bytearray(leaders.latents), "<f4").reshape(rows, -1),
        images=np.frombuffer(bytearray(leaders.images), np.uint8).reshape(rows, SOURCE, SOURCE),
        coverage=np.frombuffer(bytearray(leaders.coverage), bool).reshape(rows, -1),
        fitnesses=np.array(leaders.fitnesses[:], np.float32),
        labels=np.array(leaders.labels[:], np.int32),
        class_shares=np.array(message.class_shares[:], np.float32),
        evaluations=message.evaluations,
        canny=(leaders.canny_low, leaders.canny_high),
        overlap=decode_overlap(message.overlap) if message.HasField("overlap") else None,
    )


def encode_answer(answer: Answer) -> pb.Solution:
    fields: dict[str, Any] = vars(answer) | {"provenance": vars(answer.provenance)}
    return pb.Solution(**fields)


def decode_answer(message: pb.Solution) -> Answer:
    source = message.provenance
    return Answer(
        label=message.label,
        confidence=message.confidence,
        class_probabilities=tuple(message.class_probabilities),
        evidence=message.evidence,
        converged_at=message.converged_at,
        level=message.level,
        noise=message.noise,
        seconds=message.seconds,
        provenance=Provenance(
            model=source.model,
            weights_hash=source.weights_hash,
            class_names=tuple(source.class_names),
            version=source.version,
            hardware=source.hardware,
            libraries=dict(sorted(source.libraries.items())),
        ),
    )


def encode_solution(solution: Solution) -> pb.Solution:
    message = encode_answer(solution.answer)
    message.history.extend(map(encode_generation, solution.history))
    return message


def decode_solution(message: pb.Solution, constellation: Constellation, spec: SearchSpec, seed: int) -> Solution:
    transcript = Transcript(constellation, spec, seed)
    for generation in message.history:
        transcript.record(decode_generation(generation))
    return Solution(constellation, spec, seed, tuple(transcript.history), decode_answer(message))
