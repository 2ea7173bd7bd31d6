import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.solution import Answer, Generation, Overlap, Provenance, Solution
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_proto import packed, readable, wire
from gensearch_proto.requests import (
    decode_points,
    decode_spec,
    decode_stimulus,
    decode_stored_spec,
    encode_points,
    encode_spec,
    encode_stimulus,
)
from gensearch_proto.v1 import gensearch_pb2 as pb
from tests.server.examples import assert_same_generation, ring

ious = st.none() | st.floats(0, 1)


def over_the_wire(message):
    return type(message).FromString(message.SerializeToString())


@st.composite
def generations(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    leaders = draw(st.integers(1, 6))
    genes = draw(st.integers(1, 256))
    dots = draw(st.integers(1, 200))
    images = draw(st.sampled_from([(256, 28, 28, np.uint8), (256, 64, 48, np.uint8), (2, 160, 160, bool)]))
    generation = Generation(
        number=draw(st.integers(0, 1000)),
        latents=rng.normal(size=(genes, leaders)).astype(np.float32).T,  # not contiguous
        images=rng.integers(0, images[0], (leaders, *images[1:3]), images[3]),
        coverage=rng.random((leaders, dots)) < 0.5,
        fitnesses=rng.normal(size=leaders).astype(np.float32),
        labels=rng.integers(0, 10, leaders, np.int32),
        class_shares=rng.random(10, np.float32),
        evaluations=draw(st.integers(0, 20_020_000)),
        canny=(40, 120),
        overlap=draw(st.none() | st.builds(Overlap, ious, ious)),
        poses=draw(st.sampled_from([None, rng.random((leaders, 4), np.float32)])),
    )
    return replace(generation, population=draw(st.sampled_from([None, generation.leaders])))


@given(generations())
def test_a_packed_generation_loses_nothing(generation):
    assert_same_generation(packed.decode_generation(over_the_wire(packed.encode_generation(generation))), generation)


@given(generations())
def test_a_readable_generation_has_every_leaders_name_and_outline(generation):
    message = readable.encode_generation(generation, "abcdefghij")
    for sent, leader in zip((message.best, *message.alternatives), generation.leaders, strict=True):
        picture = cv2.imdecode(np.frombuffer(sent.outline_png, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert np.array_equal(picture > 0, leader.outline)
    assert message.best.covered == generation.best.covered.tolist()
    names = [candidate.label_name for candidate in (message.best, *message.alternatives)]
    assert names == ["abcdefghij"[label] for label in generation.labels]


PROVENANCE = Provenance("m", "abc", ("zéro", "one"), "0.1", "a CPU", {"torch": "2", "numpy": "3"})
ANSWER = Answer(1, 0.01, (0.99, 0.01), -3.3, 2, 11, 0.002, 0.1, PROVENANCE, 0.0, 7.5)


def test_an_answer_loses_nothing():
    assert packed.decode_answer(over_the_wire(packed.encode_answer(ANSWER))) == ANSWER


@given(st.integers(0, 2**21 + 9) | st.sampled_from([127, 128, 16_383, 16_384]))
def test_joined_bytes_make_the_plain_message(size):
    picture = pb.Stimulus(picture=bytes(size))
    name = pb.Stimulus(name="é")
    joined = wire.nested(pb.SolveRequest.STIMULUS_FIELD_NUMBER, name.SerializeToString(), picture.SerializeToString())
    assert joined == pb.SolveRequest(stimulus=pb.Stimulus(name="é", picture=bytes(size))).SerializeToString()


@given(st.lists(generations(), min_size=2, max_size=3))
def test_a_decoded_history_behaves_as_a_tuple(sent):
    message = over_the_wire(packed.encode_solution(Solution(ring(), SearchSpec(), 0, tuple(sent), ANSWER)))
    history = packed.decode_solution(message, replace(ring(), true_dots=None), SearchSpec(), 0).history
    last = history[-1]
    whole = tuple(history)
    assert last is whole[-1] and last in history and history.index(last) == len(sent) - 1
    assert history == whole == history and hash(history) == hash(whole) and history != list(whole)
    assert history[::-1] == tuple(reversed(history)) == whole[::-1]
    assert history + whole == whole + history == 2 * history
    with pytest.raises(IndexError):
        history[len(sent)]
    for pair in zip(pickle.loads(pickle.dumps(history)), sent, strict=True):
        assert_same_generation(*pair)


@given(st.lists(st.tuples(st.integers(0, 159), st.integers(0, 159)), min_size=1), st.text(max_size=200), st.booleans())
def test_dots_as_bytes_are_the_plain_points(dots, name, is_fine):
    frame = Frame(640, 640)
    item = Constellation("", dots, frame, points=frame.to_file(dots) if is_fine else None)
    message = encode_stimulus(item)
    assert message.dots[:] == encode_points(item.dots)
    assert message.file_dots[:] == (encode_points(item.points) if is_fine else [])
    message.name = name
    back = decode_stimulus(over_the_wire(message), "", frame)
    assert np.array_equal(back.dots, item.dots) and np.array_equal(back.points, item.points)


LISTS = SearchSpec(classes={"3": 0.8, "a, b": 0}, start=[[0.1, -2], [3, 4]], populations=[-1, 0])


@pytest.mark.parametrize(
    "spec", [*PRESETS.values(), SearchSpec(generations=0, parent_share=0.01, alternatives=0), LISTS]
)
def test_a_spec_loses_nothing(spec):
    assert decode_spec(over_the_wire(encode_spec(spec))) == spec


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_override_the_preset_even_with_zero(preset):
    assert decode_spec(pb.Settings(generations=0), preset) == PRESETS[preset].with_settings(generations=0)


def test_a_stimulus_carries_the_dots_and_nothing_else():
    message = encode_stimulus(ring())
    assert [field.name for field, _ in message.ListFields()] == ["dots"]
    assert np.array_equal(decode_points(message.dots), ring().dots)


def test_an_unknown_setting_is_refused_in_a_request_and_passed_over_in_a_reply():
    newer = pb.Settings(population=9).SerializeToString() + b"\xb8\x3e\x01"  # field 999
    with pytest.raises(InputError, match=r"^settings: .* upgrade the server"):
        decode_spec(pb.Settings.FromString(newer))
    assert decode_stored_spec(pb.Settings.FromString(newer)).population == 9
