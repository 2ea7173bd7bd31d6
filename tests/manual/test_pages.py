"""The manual against the code: its examples, its links and its list of folders."""

import re

import pytest
from IPython.core.formatters import DisplayFormatter

from tests.manual.running import DOCS, PAGES, ROOT, blocks, run_examples, write_inputs

APART = {"tutorial-people.md", "studies.md", "service.md", "http.md"}  # these need each other, or a server
NEED_MNIST = {"inputs.md", "experiments.md"}
WITH_EXAMPLES = [page for page in PAGES if page.name not in APART and blocks(page, "python", "sh")]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


@pytest.fixture
def mnist(shared, monkeypatch):
    monkeypatch.setenv("GENSEARCH_DATA", str(shared))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, request):
    if page.name in NEED_MNIST:
        request.getfixturevalue("mnist")
    shown, names = run_examples(page)
    if page.name.startswith("tutorial"):
        assert "image/png" in DisplayFormatter().format(shown)[0]
        assert names["solution"].label_name == ("box" if "generator" in page.name else "Ankle boot")


def test_the_tutorial_goes_from_a_lab_s_files_to_three_answers(mnist):
    run_examples(DOCS / "tutorial-people.md")
    _, names = run_examples(DOCS / "studies.md")
    study = names["study"]
    comparison = names["comparison"]
    assert (study.simulated, len(study.people), study.unmatched.empty) == (True, 8 * 40, True)
    assert comparison.summary.value["human_iou_truth"] > 0.3 and len(comparison.conclusions) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    text = page.read_text("utf-8")
    assert not re.search(r"\$\{\w+\}", text), "a figure was never filled in"
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor


def test_the_architecture_names_every_folder_of_every_package():
    folders = {
        (package.parent.relative_to(ROOT).as_posix(), folder.name)
        for package in ROOT.glob("*/gensearch*/__init__.py")
        for folder in package.parent.glob("[!_]*/")
    }
    text = (DOCS / "architecture.md").read_text("utf-8")
    described = re.findall(r"(?m)^- `(\w+/gensearch\w*)`(.*(?:\n  .*)*)", text)
    assert {(package, name) for package, words in described for name in re.findall(r"`(\w+)/`", words)} == folders
