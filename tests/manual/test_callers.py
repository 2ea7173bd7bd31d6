"""The manual's examples for a server, in each language that is installed."""

import json
import shutil
import subprocess

import pytest

from gensearch import Solver, samples
from gensearch_client import Client
from tests.manual.running import DOCS, ROOT, blocks, run_examples, write_inputs
from tests.server.examples import LAB
from tests.study.browsing import chromium

JSPSYCH = ROOT / "build" / "jspsych" / "node_modules"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write_inputs()


@pytest.fixture
def example(server):
    def code_in(page, language):
        ((_, code),) = blocks(DOCS / page, language)
        return code.replace("127.0.0.1:50051", server.address).replace("http://127.0.0.1:8080", server.http_address())

    return code_in


@pytest.fixture(scope="module")
def label():
    return Solver("cpu").solve(samples()[0]).label_name


def test_python(server, example, capsys, label):
    exec(example("service.md", "python"), names := {})
    single, job = capsys.readouterr().out.splitlines()
    assert single.startswith(f"<Solution 'stimulus': '{label}'") and job.count("<Solution") == 4
    with Client(server.address) as client:
        client.jobs.delete(names["job"].id)


def test_the_first_tutorial_works_with_a_client(server):
    as_client = f"__import__('gensearch_client').Client('{server.address}')"
    shown, names = run_examples(DOCS / "tutorial-solve.md", lambda code: code.replace("Solver()", as_client))
    names["solver"].close()
    assert len(shown.axes) == 2 and names["solution"].label_name == "Ankle boot"


@needs("grpcurl")
def test_grpcurl(example, label):
    replies = subprocess.check_output(["bash", "-ec", example("service.md", "sh")], text=True)
    assert json.loads("{" + replies.rpartition("\n{")[2])["solution"]["label_name"] == label


@needs("curl")
def test_curl(example, label):
    assert json.loads(subprocess.check_output(["bash", "-ec", example("http.md", "sh")]))["label_name"] == label


@needs("Rscript")
def test_r(example, label):
    assert subprocess.check_output(["Rscript", "-"], input=example("http.md", "r"), text=True).split()[0] == label


@pytest.mark.skipif(not JSPSYCH.is_dir(), reason="needs jsPsych, which .ci/run installs")
def test_jspsych_from_a_listed_origin(example, label):
    with chromium() as browser:
        page = browser.new_context(permissions=["local-network-access"]).new_page()
        page.route(f"{LAB}/", lambda route: route.fulfill(body="<body></body>", content_type="text/html"))
        page.route(f"{LAB}/stimulus.png", lambda route: route.fulfill(path="stimulus.png"))
        page.goto(LAB)
        for package in ("jspsych", "@jspsych/plugin-image-keyboard-response"):
            page.add_script_tag(path=JSPSYCH / package / "dist" / "index.browser.js")
        page.evaluate("() => { const make = initJsPsych; window.initJsPsych = () => (window.study = make()) }")
        page.evaluate(f"async () => {{ {example('http.md', 'js')} }}")
        page.wait_for_selector("#jspsych-image-keyboard-response-stimulus")
        page.keyboard.press("7")
        page.wait_for_function("study.data.get().count()")
        (trial,) = page.evaluate("study.data.get().values()")
    assert (trial["response"], trial["model"]) == ("7", label)
