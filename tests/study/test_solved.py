"""What a study takes from solutions that `auto` chose a model for, or that have no belief."""

from dataclasses import replace

import pytest

from gensearch import Solver, samples
from gensearch_core.errors import InputError
from gensearch_study.observers import Search
from gensearch_study.report.methods import UNCALIBRATED, search_methods
from gensearch_study.stimuli import Stimuli

SMALL = {"population": 8, "generations": 0, "warm_start": 0}
solver = Solver("cpu", cores=1)


def as_if_chosen(model, name, **truth):
    solution = solver.solve(replace(samples()[0], name=name, **truth), model, **SMALL)
    return replace(solution, history=[replace(solution.history[0], leader_names=(solution.label_name,))])


def test_numbers_take_the_names_of_the_model_that_auto_chose_most():
    solutions = [
        as_if_chosen(model, name, true_label=3, true_name=None)
        for name, model in {"a": "mnist", "b": "mnist", "c": "fashion"}.items()
    ]
    stimuli = Stimuli()
    stimuli.add_all_solved(solutions)
    assert [stimuli.truth(name) for name in "abc"] == ["3", "3", "3"]

    all_digits = Stimuli()
    all_digits.add_all_solved(solutions[:2])
    assert all_digits.class_names == tuple("0123456789") and not all_digits.truths


def test_a_set_that_numbers_its_digits_otherwise_keeps_its_names():
    stimuli = Stimuli()
    stimuli.add_all_solved(
        [solver.solve(replace(samples()[0], name="a", true_label=0, true_name="7"), "mnist", **SMALL)]
    )
    assert stimuli.truth("a") == "7"


def test_a_librarys_names_do_not_replace_the_sets_own():
    item = replace(samples()[0], name="a", true_label=0, true_name=None)
    stimuli = Stimuli({"a": item}, class_names=("dog",)).with_classes(("cat", "dog"), are_numbered=False)
    assert (stimuli.class_names, stimuli.truth("a")) == (("cat", "dog"), "dog")
    assert stimuli.with_classes(("cat",), are_numbered=False).class_names == ("cat", "dog")


def test_the_methods_say_when_there_was_no_confidence():
    solution = as_if_chosen("mnist", "a")
    for confidence in (None, 0.9):
        changed = replace(solution, answer=replace(solution.answer, confidence=confidence))
        assert (UNCALIBRATED in search_methods({"seed 0": [changed]})) == (confidence is None)


def test_an_observer_needs_one_model():
    with pytest.raises(InputError, match="name one"):
        Search(solver, "auto")
