import json
import subprocess
import zipfile

from PIL import Image

from gensearch import Solver, read_all
from gensearch_client import Client
from gensearch_core.making import render
from gensearch_core.results import load_results
from tests.installing.environments import ROOT, Environment
from tests.released.fixtures import FOLDER
from tests.server.examples import TINY, assert_same_solution

STREAMING = """
import importlib.util, json, sys
from gensearch_client import Client

assert not any(map(importlib.util.find_spec, ["torch", "numba", "ray", "gensearch"]))
*steps, solution = Client(sys.argv[1]).stream(sys.argv[2], reference=sys.argv[3], **json.loads(sys.argv[4]))
print(json.dumps([solution.label, int(solution.best.outline.sum()), [step.overlap.iou_dots for step in steps]]))
"""


def test_it_is_small_and_streams_from_a_server_what_the_solver_finds(light, server, tmp_path):
    assert sum(path.lstat().st_size for path in light.folder.rglob("*")) < 400e6
    item = next(read_all(FOLDER / "set.npz"))
    stimulus = tmp_path / "stimulus.jpg"
    drawing = tmp_path / "drawing.json"
    Image.fromarray(render(item.dots)).resize((400, 400)).save(stimulus)
    drawing.write_text(json.dumps([item.dots[item.true_dots].tolist()]))
    local = Solver("cpu").solve(stimulus, reference=drawing, **TINY)
    remote = json.loads(light.run("python", "-c", STREAMING, server.address, stimulus, drawing, json.dumps(TINY)))
    assert remote == [local.label, local.best.outline.sum(), [step.overlap.iou_dots for step in local.history]]


def test_its_command_keeps_results_and_says_what_it_lacks(light, server, tmp_path):
    solve = ["solve", FOLDER / "set.npz", "--model=mnist", *(f"--set={name}={value}" for name, value in TINY.items())]
    light.run("gensearch-client", *solve, f"--server={server.address}", f"--out={tmp_path}")
    for pair in zip(load_results(tmp_path), Solver("cpu").solve_set(FOLDER / "set.npz", "mnist", **TINY), strict=True):
        assert_same_solution(*pair)
    listed = light.run("gensearch-client", "jobs", "list", "--json", f"--server={server.address}").splitlines()
    with Client(server.address) as client:  # other tests may have left jobs on this server
        assert [json.loads(line)["id"] for line in listed] == [job.id for job in client.jobs.list()]
    for words in (solve, ["demo"], ["serve"], ["health"], ["train", "--dataset=x", "--out=x"], ["study", "task", "x"]):
        done = subprocess.run([light.programs / "gensearch-client", *words], capture_output=True, text=True)
        (line,) = done.stderr.splitlines()
        assert done.returncode == 1 and "the light client" in line


def test_the_full_wheel_holds_the_gpus_kernels(full_wheel):
    sources = {path.relative_to(ROOT / "solver").as_posix() for path in (ROOT / "solver").rglob("*.cu*")}
    assert sources and sources <= set(zipfile.ZipFile(full_wheel).namelist())


def test_either_distribution_outlives_the_other(light_wheel, full_wheel, tmp_path):
    light_files, full_files = (set(zipfile.ZipFile(wheel).namelist()) for wheel in (light_wheel, full_wheel))
    assert not light_files & full_files
    both = Environment(tmp_path / "both")

    def client_is_the_light_one():
        return "gensearch_light" in both.run(
            "python", "-c", "import gensearch_client; print(gensearch_client.__file__)"
        )

    both.install(light_wheel)
    both.install("--no-deps", full_wheel)
    assert not client_is_the_light_one()
    both.uninstall("gensearch")
    assert client_is_the_light_one() and both.run("gensearch-client", "--version")
    both.install("--no-deps", full_wheel)
    both.uninstall("gensearch-client")
    assert not client_is_the_light_one() and both.run("gensearch", "--version")
