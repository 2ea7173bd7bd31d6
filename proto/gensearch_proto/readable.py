"""Results as messages that can be read as they are, as in grpcurl: names and outlines in place of arrays."""

from collections.abc import Mapping, Sequence

from PIL import Image

from gensearch_core.showing.pictures import as_png
from gensearch_core.solution import Candidate, Generation, Solution
from gensearch_proto import packed
from gensearch_proto.requests import encode_spec
from gensearch_proto.v1 import gensearch_pb2 as pb

Names = Sequence[str] | Mapping[int, str]  # each class's name, by its label


def encode_generation(generation: Generation, class_names: Sequence[str]) -> pb.Generation:
    """A generation with its best candidate and the best of each other class, each with its name and outline."""
    names: Names = class_names
    if generation.leader_names:
        names = dict(zip(generation.labels.tolist(), generation.leader_names, strict=False))
    return pb.Generation(
        number=generation.number,
        best=_encode_best(generation.best, names),
        alternatives=[_encode_candidate(candidate, names) for candidate in generation.alternatives],
        class_shares=generation.class_shares.tolist(),
        evaluations=generation.evaluations,
        overlap=packed.encode_overlap(generation.overlap),
        population=packed.encode_candidates(generation.population),
    )


def encode_solution(solution: Solution, with_populations: bool = False) -> pb.Solution:
    """A solution with its answer, its drawing and its settings.

    Args:
        solution: The finished search.
        with_populations: Whether to add the generations that kept their whole population. A call that streams
            generations has sent them already.
    """
    class_names = solution.answer.provenance.class_names
    message = pb.Solution(
        name=solution.name,
        label_name=solution.label_name,
        evaluations=solution.evaluations,
        best=_encode_best(solution.best, class_names),
        settings=encode_spec(solution.spec),
        seed=solution.seed,
        top=[pb.ClassWeight(name=name, weight=chance) for name, chance in solution.top],
    )
    message.MergeFrom(packed.encode_answer(solution.answer))
    if with_populations:
        for generation in solution.history:
            if generation.population:
                message.history.append(encode_generation(generation, class_names))
    return message


def _encode_candidate(candidate: Candidate, class_names: Names) -> pb.Candidate:
    return pb.Candidate(
        label=candidate.label,
        label_name=class_names[candidate.label],
        fitness=candidate.fitness,
        covered=candidate.covered.tolist(),
        outline_png=as_png(Image.fromarray(candidate.outline)),
        pose=pb.Pose(**candidate.pose._asdict()),
    )


def _encode_best(candidate: Candidate, class_names: Names) -> pb.Candidate:
    """Only the best candidate carries its latent, which can be longer than all the rest of the message."""
    message = _encode_candidate(candidate, class_names)
    message.latent.extend(candidate.latent.tolist())
    return message
