"""Whatever happens to a results folder's files, the outcome is the same result or a clear error."""

import json
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gensearch_core.errors import InputError
from gensearch_core.results import Run, check_results, describe, load_results, open_results
from gensearch_core.results.manifest import release_of
from gensearch_core.solution import Failure
from gensearch_core.spec import stored_spec
from tests.core.test_results import RUN as LARGER_RUN
from tests.core.test_results import contents, keep, made_up_solution, summary_of
from tests.released.fixtures import FOLDER

RUN = replace(LARGER_RUN, items=3)
SOLUTIONS = [made_up_solution(f"item {index}", length, index) for index, length in enumerate([1, 15, 4])]


@pytest.fixture
def folder(tmp_path):
    keep(tmp_path / "out", *SOLUTIONS, run=RUN)
    return tmp_path / "out"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(FOLDER / "finished", tmp_path / "released")


def run_of(folder):
    run = load_results(folder).run
    return Run(
        run["inputs"], run["items"], stored_spec(run["spec"]), run["seed"], run["weights"], release=release_of(run)
    )


def flipped(content, place, bit=0):
    changed = bytearray(content)
    changed[place] ^= 1 << bit
    return bytes(changed)


def damaged(content, count):
    """Emptied, lengthened, and then cut, flipped or overwritten at random. Half the flips are in a zip's directory."""
    random = np.random.default_rng(0)
    yield from (b"", content + b"\0")
    for place, near_end, bit in random.integers([len(content), min(len(content), 600), 8], size=(count, 3)).tolist():
        yield flipped(content, place, bit)
        yield flipped(content, -1 - near_end, bit)
        yield content[:place] if bit % 2 else content[:place] + b"\xfe" * 64 + content[place + 64 :]


def assert_names(error, path):
    assert str(error).startswith(f"{path}: ") and "\n" not in str(error)


def resumed(folder, run=RUN, solutions=SOLUTIONS, **options):
    """The indices that had to be solved again."""
    with open_results(folder, run, **options) as writer:
        waiting = [index for index in range(run.items) if not writer.solved(index)]
        for index in waiting:
            writer.add(index, solutions[index])
    return waiting


def test_any_change_to_a_record_is_named_and_solved_again(folder):
    before = contents(folder)
    path = folder / "records" / "000001.npz"
    content = before[path]
    another = folder.with_name("another")
    keep(another, *SOLUTIONS, run=replace(RUN, inputs="other dots"))
    swapped = [path.with_stem("000002").read_bytes(), (another / "records" / path.name).read_bytes()]
    special = [flipped(content, content.index(b"PK\1\2") + 8), content[:-24], *swapped]
    for number, bad in enumerate([*special, *damaged(content, 60)]):
        path.write_bytes(bad)
        with pytest.raises(InputError) as caught:
            list(load_results(folder))
        assert_names(caught.value, path)
        if number < 12:
            assert resumed(folder) == [1]
            assert contents(folder) == before


def test_a_damaged_record_of_the_first_release_gives_the_same_result_or_is_named(released):
    path = released / "records" / "000000.npz"
    expected = asdict(load_results(released)[0])
    refused = 0
    content = path.read_bytes()
    special = [flipped(content, content.index(b"PK\1\2") + 8), path.with_stem("000001").read_bytes()]
    for bad in [*special, *damaged(content, 60)]:
        path.write_bytes(bad)
        try:
            np.testing.assert_equal(asdict(load_results(released)[0]), expected)
        except InputError as error:
            assert_names(error, path)
            refused += 1
    assert refused > 120


@pytest.mark.parametrize("name", ["summary.csv", "pictures/000001-item_1.png"])
@pytest.mark.parametrize("by_resuming", [True, False])
def test_a_picture_or_the_summary_is_made_again(folder, name, by_resuming):
    before = contents(folder)
    path = folder / name
    for bad in [None, before[folder / "pictures" / "000000-item_0.png"], *damaged(before[path], 4)]:
        path.unlink() if bad is None else path.write_bytes(bad)
        if by_resuming:
            assert resumed(folder) == []
        else:
            assert [(each.path, each.repaired) for each in check_results(folder)] == [(path, True)]
        assert contents(folder) == before


def test_no_damage_changes_what_a_run_means(folder):
    path = folder / "run.json"
    meaning = load_results(folder).run
    content = path.read_bytes()
    edits = [(b'"items": 3', b'"items": 2'), (b'"checksum"', b'"bhecksum"'), (b'    "pose": "auto",\n', b"")]
    for bad in [*(content.replace(*edit) for edit in edits), *damaged(content, 60)]:
        path.write_bytes(bad)
        with suppress(ValueError):
            if json.loads(bad) == meaning:  # only white space changed
                assert load_results(folder).run == meaning and bad != content
                continue
        for use in (load_results, resumed):
            with pytest.raises(InputError) as caught:
                use(folder)
            assert_names(caught.value, path)
        assert [(each.path, each.repaired) for each in check_results(folder)] == [(path, False)]
        assert path.read_bytes() == bad


def test_a_setting_that_is_left_out_has_its_default(folder):
    (folder / "run.json").write_text((folder / "run.json").read_text().replace('"islands": 4,', ""))
    assert "islands" not in load_results(folder).run["spec"]
    assert resumed(folder) == []


def test_damage_to_the_first_releases_run_changes_neither_its_search_nor_its_results(released):
    path = released / "run.json"
    run = run_of(released)
    expected = list(map(describe, load_results(released)))
    for bad in damaged(path.read_bytes(), 40):
        path.write_bytes(bad)
        with suppress(InputError):
            found = run_of(released)
            assert (found.spec, found.seed, found.weights) == (run.spec, run.seed, run.weights)
            assert list(map(describe, load_results(released))) == expected
        with suppress(InputError), open_results(released, run):
            assert run_of(released) == run


def test_a_resume_reads_each_record_once(folder, monkeypatch):
    opened = Counter()
    plain_open = Path.open

    def counting_open(path, *arguments, **options):
        opened[path.suffix] += 1
        return plain_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", counting_open)
    assert resumed(folder) == []
    assert opened[".npz"] == 3


def test_pictures_can_be_left_out_and_drawn_later(folder, tmp_path):
    assert resumed(tmp_path / "bare", pictures=False) == [0, 1, 2]
    assert not (tmp_path / "bare" / "pictures").exists() and check_results(tmp_path / "bare") == []
    assert [row["picture"] for row in summary_of(tmp_path / "bare")] == [""] * 3
    keep(tmp_path / "bare", run=RUN)
    assert summary_of(tmp_path / "bare") == summary_of(folder) and check_results(tmp_path / "bare") == []
    for row in summary_of(folder):
        with Image.open(folder / row["picture"]) as first, Image.open(tmp_path / "bare" / row["picture"]) as later:
            assert first.tobytes() == later.tobytes()


def test_a_check_names_what_needs_solving_and_can_leave_all_alone(folder):
    with open_results(folder, RUN) as writer:
        writer.add(2, Failure("item 2", "is blank"))
    assert check_results(folder) == []
    (folder / "records" / "000000.npz").write_bytes(b"")
    (folder / "records" / "000002.npz").unlink()
    (folder / "pictures" / "000001-item_1.png").unlink()
    before = contents(folder)
    names = ["000000.npz", "000001-item_1.png", "records", "summary.csv"]
    assert [(each.path.name, each.repaired) for each in check_results(folder, False)] == [(n, False) for n in names]
    assert contents(folder) == before
    assert [each.repaired for each in check_results(folder)] == [False, True, False, True]
    assert [each.path.name for each in check_results(folder)] == ["000000.npz", "records"]
    with open_results(folder, RUN), pytest.raises(InputError, match="another process"):
        check_results(folder)


def test_the_first_releases_folder_is_sound_and_can_be_repaired(released):
    assert check_results(released) == []
    (released / "pictures" / "000001-set_1.png").write_bytes(b"")
    assert [each.repaired for each in check_results(released)] == [True]
    assert check_results(released) == [] and resumed(released, run_of(released)) == []


def test_a_record_is_a_plain_npz(folder):
    with np.load(folder / "records" / "000001.npz") as arrays:
        assert np.array_equal(arrays["images"], np.concatenate([each.images for each in SOLUTIONS[1].history]))
        assert json.loads(arrays["header"].tobytes())["spec"] == json.loads(json.dumps(asdict(RUN.spec)))
