"""Which searches share a cohort: those with about as many dots, and no more of them than fit in memory."""

from collections.abc import Iterator

import torch

from gensearch.batching import batching_for
from gensearch.dots.search import Search
from gensearch.engine.parts import Parts
from gensearch.models.shapes import ShapeModel
from gensearch_core.spec import SearchSpec

HOST_BYTES = 2**31  # for one cohort on the CPU
FEW_DOTS = 160  # padding to this many costs little

# Upper bounds on a search's memory, in bytes.
PER_SEARCH = 1_000_000
PER_CANDIDATE = 18_000  # for its image and its outline
PER_GENE_OR_DOT = 48  # of each candidate
PER_PAIR_OF_DOTS = 32
PER_BANK_ENTRY = 48
FOR_SEEKING_POSES = 16_000_000
PER_DOT_SEEKING_POSES = 60_000


def padded_width(dots: int, device: torch.device) -> int:
    """The number of dots that a cohort's tensors have room for, given the most that one of its searches has."""
    return dots + -dots % batching_for(device).dot_step


def bytes_needed(spec: SearchSpec, genes: int, width: int) -> int:
    """The most memory that one search in a cohort needs. A test holds this above the tensors that are really alive."""
    for_candidates = spec.population * (PER_CANDIDATE + PER_GENE_OR_DOT * (genes + width))
    for_pairs_of_dots = PER_PAIR_OF_DOTS * width**2
    for_warm_start = PER_BANK_ENTRY * spec.warm_start
    seeks_poses = spec.pose != "fixed" and spec.warm_start > 0
    for_poses = FOR_SEEKING_POSES + PER_DOT_SEEKING_POSES * width if seeks_poses else 0
    return PER_SEARCH + for_candidates + for_pairs_of_dots + for_warm_start + for_poses


def free_bytes(device: torch.device) -> int:
    """Of a GPU's, half: the networks, the graphs and any other engine need the rest."""
    if device.type != "cuda":
        return HOST_BYTES
    free, total = torch.cuda.mem_get_info(device)
    allocated = torch.cuda.memory_allocated(device)
    unused = torch.cuda.memory_reserved(device) - allocated
    share = int(total * torch.cuda.get_per_process_memory_fraction(device))  # workers that share a GPU set this
    return min(free + unused, share - allocated) // 2


def cohorts_of(searches: list[Search], parts: Parts, device: torch.device) -> Iterator[list[Search]]:
    """Divide searches of one kind into cohorts, from the fewest dots to the most."""
    most = _most_searches(parts, device)
    room = free_bytes(device)
    genes = parts.genes
    members: list[Search] = []
    for search in sorted(searches, key=lambda each: len(each.dots)):
        needed = (len(members) + 1) * bytes_needed(parts.spec, genes, padded_width(len(search.dots), device))
        if members and (len(members) == most or needed > room or len(search.dots) > _widest_beside(members[0])):
            yield members
            members = []
        members.append(search)
    if members:
        yield members


def _most_searches(parts: Parts, device: torch.device) -> int:
    if parts.has_plugin:
        return 1
    batching = batching_for(device)
    searches = batching.shape_searches if isinstance(parts.model, ShapeModel) else batching.searches
    candidates = 1 if parts.method.needs_gradients else parts.spec.population
    return max(1, min(searches, batching.candidates // candidates))


def _widest_beside(search: Search) -> int:
    return max(2 * len(search.dots), FEW_DOTS)
