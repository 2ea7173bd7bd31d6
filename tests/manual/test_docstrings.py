"""The public API's docstrings: they explain every argument, their examples run, and the reference is made from them."""

import dataclasses
import doctest
import importlib
import inspect
import re

import pytest

from docs import make_reference
from docs.make_reference import entries_of, public_names, sections_of, setting_meanings
from tests.manual.running import DOCS, PAGES, ROOT

PUBLIC = public_names()
MODULES_WITH_EXAMPLES = [
    ".".join(path.with_suffix("").relative_to(ROOT).parts[1:]).removesuffix(".__init__")
    for path in sorted(ROOT.glob("*/gensearch*/**/*.py"))
    if "  >>> " in path.read_text("utf-8")
]
CLIENT_MODULES = [module for module in MODULES_WITH_EXAMPLES if module.startswith("gensearch_client")]


def examples_in(module):
    return doctest.DocTestFinder().find(importlib.import_module(module))


def run_all(docstrings):
    runner = doctest.DocTestRunner(verbose=False)
    outcomes = [runner.run(docstring) for docstring in docstrings]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0


def arguments_of(call):
    return set(inspect.signature(call).parameters) - {"self", "cls"}


def explained_in(value, heading):
    return {name.lstrip("*") for name in entries_of(sections_of(value).get(heading, ""))}


def faults_of_call(call, siblings):
    sections = sections_of(call)
    arguments = arguments_of(call)
    explained = explained_in(call, "Args")
    referral = re.search(r"arguments.* are those of `(\w+)`", sections[""])
    if referral:
        explained |= explained_in(siblings[referral[1]], "Args") & arguments
    if arguments != explained:
        yield f"Args differs in {sorted(arguments ^ explained)}"
    # The one line of a call without arguments may be its result.
    has_result = inspect.signature(call).return_annotation is not None
    if arguments and has_result and not {"Returns", "Yields"} & sections.keys():
        yield "no Returns"
    if re.search(r"raise (Input|Plugin|GenSearch)Error", inspect.getsource(call)) and "Raises" not in sections:
        yield "no Raises"


def faults_of_class(kind):
    if dataclasses.is_dataclass(kind):
        needed = {field.name for field in dataclasses.fields(kind) if field.init}
    elif hasattr(kind, "_fields") or hasattr(kind, "model_fields"):
        needed = set(getattr(kind, "_fields", None) or kind.model_fields)
    elif "Args" in sections_of(kind):
        needed = arguments_of(kind)
    else:  # The product makes these, and users do not.
        return
    explained = set(setting_meanings(kind))
    for owner in kind.__mro__:
        if owner.__module__.startswith("gensearch"):
            explained |= explained_in(owner, "Attributes") | explained_in(owner, "Args")
    if needed - explained:
        yield f"does not explain {sorted(needed - explained)}"


def test_public_names_explain_their_arguments_results_and_errors():
    faults = []
    for public in PUBLIC:
        members = {f"{public.name}.{name}": member for name, member in public.members.items()}
        for name, value in {public.name: public.value, **members}.items():
            if not value.__doc__ or value.__doc__.startswith(f"{name}("):  # A dataclass makes up its own.
                faults.append(f"{name}: no docstring")
            elif inspect.isclass(value):
                faults += [f"{name}: {fault}" for fault in faults_of_class(value)]
            elif inspect.isfunction(value):
                faults += [f"{name}: {fault}" for fault in faults_of_call(value, public.members)]
    assert faults == []


def test_whatever_the_manual_imports_is_public():
    public_values = [public.value for public in PUBLIC]
    manual = "".join(page.read_text("utf-8") for page in [*PAGES, *ROOT.glob("examples/*.py")])
    imports = re.findall(r"(?m)^from (gensearch[\w.]*) import (.+)", manual)
    assert imports
    for module, names in imports:
        for name in names.split(", "):
            value = getattr(importlib.import_module(module), name)
            assert not callable(value) or value in public_values, f"{module}.{name}"


@pytest.mark.parametrize("module", [each for each in MODULES_WITH_EXAMPLES if each not in CLIENT_MODULES])
def test_the_examples_in_docstrings_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_all(examples_in(module))


def test_the_client_s_examples_run_on_a_real_server(server):
    """They are marked to be skipped, since they name the default port."""
    docstrings = [docstring for module in CLIENT_MODULES for docstring in examples_in(module)]
    for docstring in docstrings:
        for example in docstring.examples:
            example.source = example.source.replace("127.0.0.1:50051", server.address)
            if server.address in example.source:
                example.options.pop(doctest.SKIP, None)
    run_all(docstrings)


def test_the_reference_is_what_the_code_says():
    assert make_reference.page() == (DOCS / "reference.md").read_text("utf-8"), "run `make reference`"


def test_the_reference_shows_no_internals():
    text = make_reference.page()
    assert "Scene.tensor(" in text
    assert not re.search(r"host_dots|of_searches|count_evaluations|from_answer|stream_sweep|<factory>| at 0x", text)
