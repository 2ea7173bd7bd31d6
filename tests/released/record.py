"""Have a release write its fixtures: `python tests/released/record.py SHARED`, with that release's own Python.

They go into a folder beside this file that is named after the release, and are never written again. A release records
each format whose version is new in it. This script writes results, a sweep, a job database, two kinds of model,
and the folder of a task with a simulated participant.
"""

import gzip
import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path

SET = "../0.1.0/set.npz"  # three digits
SMALL = ["--population", "24", "--generations", "2", "--set", "warm_start=1000"]
JOB_SETTINGS = {"population": 200, "generations": 2, "warm_start": 1_000, "alternatives": 0}
JOB_SEEDS = range(100)
DRAWN_CLASSES = ("apple", "fish", "star")
DRAWINGS_OF_A_CLASS = 4
CALIBRATED_ON = 100
SWEEP = ["sweep", "--model=mnist", "--vary=population=12,24", "--generations=1", "--set=warm_start=1000"]
TASK = """simulated = true
stimuli = ["../../0.1.0/set.npz"]
consent = "Nobody agreed to this, because the participant is simulated."
instructions = "Trace the digit, and then name it."
debrief = "Thank you."
"""


def digests(solution):
    """Of each generation's best candidate. Classes are left out, since a float classifier rounds by processor."""
    found = []
    for step in solution.history:
        arrays = step.latents[0], step.images[0], step.coverage[0], step.fitnesses[0]
        found.append(hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16])
    return found


def run(*words):
    from gensearch_cli.main import main

    with redirect_stdout(io.StringIO()) as printed:
        assert main(list(map(str, words))) == 0
    return printed.getvalue()


def solve(folder, *words):
    """Keeps what was printed beside the folder."""
    Path(f"{folder}.jsonl").write_text(run("solve", *words, "--out", folder, "--json"))


def record_drawing_model(shared, scratch):
    with gzip.open(shared / "quickdraw" / "train.ndjson.gz", "rt") as file:
        lines = list(file)
    chosen = []
    for word in DRAWN_CLASSES:
        chosen += [line for line in lines if f'"{word}"' in line][:DRAWINGS_OF_A_CLASS]
    (scratch / "drawings.ndjson").write_text("".join(chosen))
    drawings = scratch / "drawings.ndjson"
    run("train", f"--drawings={drawings}", "--out=drawing-model", "--steps=20", f"--calibrate-on={CALIBRATED_ON}")


def record_model(shared):
    """The first release's weights, with a card that this release wrote."""
    shutil.copytree("../0.1.0/model", "model")
    training = ["--dataset=mnist", f"--data={shared / 'mnist'}"]
    run("calibrate", "--model=model", *training, f"--count={CALIBRATED_ON}", *SMALL)


def record_participant():
    """One trial is saved, and the second has its drawing but no answer yet."""
    from gensearch_core.reading.sources import read_all
    from gensearch_study.task.records import FinishedDrawing, Response
    from gensearch_study.task.sessions import Sessions

    settings = Path("participants/task.toml")
    settings.parent.mkdir()
    settings.write_text(TASK)
    items = {item.name: item for item in read_all(SET)}
    sessions = Sessions(settings, settings.with_name("data"))
    participant = "simulated 3"
    with sessions.claimed():
        sessions.consent(participant)
        item = items[sessions._sequence(sessions._record(participant))[0]]
        strokes = [{"points": [(x, y, 1.0) for x, y in item.dots[item.true_dots].tolist()]}]
        sessions.save(participant, 0, Response(strokes=strokes, rt=9.5, answer=item.true_name, confidence=4))
        sessions.checkpoint(participant, 1, 3.0, FinishedDrawing(strokes=strokes, rt=3.0))


def record_results(scratch):
    solve("finished", SET, "--model=mnist", "--pose=free", "--set=populations=-1", *SMALL)
    shutil.copytree("finished", "half-finished")
    for path in Path("half-finished").glob("*/00000[12]*"):  # as a kill after the first item leaves it
        path.unlink()
    Path("half-finished/summary.csv").unlink()

    digit = min(Path("../0.1.0/set").glob("*.png"))
    (scratch / "names.txt").write_text("\n".join(DRAWN_CLASSES))
    solve("tracer", digit, "--model=tracer", "--no-pictures")
    solve("drawings", digit, "--model=drawing-model", "--no-pictures")
    solve("open", digit, "--model=open", f"--names={scratch / 'names.txt'}", "--no-pictures")
    solve("auto", digit, "--model=auto", "--no-pictures", *SMALL)


def record_jobs(state):
    """One job that is done and one that is not. jobs.json has what the release's client made of their results."""
    from gensearch_client import Client
    from gensearch_core.results import describe

    def fetched(job):
        return [{**describe(result), "digests": digests(result)} for result in client.jobs.fetch(job.id)]

    command = [sys.executable, "-m", "gensearch_cli", "serve", "--port=0", "--workers=1", f"--state={state}"]
    with subprocess.Popen([*command, "--device=cpu"], stdout=subprocess.PIPE, text=True) as server:
        with Client(server.stdout.readline().split()[-1]) as client:
            finished = client.jobs.submit(SET, "mnist", key="morning", name="all done", **JOB_SETTINGS)
            list(client.jobs.watch(finished.id))
            kept = {"morning": fetched(finished)}
            unfinished = client.jobs.submit(SET, "mnist", seeds=JOB_SEEDS, key="evening", **JOB_SETTINGS)
            while not client.jobs.get(unfinished.id).done:
                time.sleep(0.01)
            kept["evening"] = fetched(unfinished)[:2]
        server.terminate()
    with closing(sqlite3.connect(state / "jobs.sqlite")) as database:
        (results,) = database.execute("SELECT count(*) FROM results").fetchone()
    assert finished.total < results < finished.total + unfinished.total, results
    shutil.copy(state / "jobs.sqlite", "jobs.sqlite")
    Path("jobs.json").write_text(json.dumps(kept) + "\n")


def main():
    from gensearch import __version__

    shared = Path(sys.argv[1]).resolve()
    folder = Path(__file__).resolve().with_name(__version__)
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    with tempfile.TemporaryDirectory() as scratch:
        record_drawing_model(shared, Path(scratch))
        record_model(shared)
        record_participant()
        run(*SWEEP, SET, "--out=sweep")
        record_jobs(Path(scratch, "state"))
        record_results(Path(scratch))
    for lock in folder.rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
