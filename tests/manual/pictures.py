"""Makes the manual's screenshots and the tutorials' pictures again: python -m tests.manual.pictures"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from gensearch import Solver, samples
from gensearch_cli.main import main as gensearch
from gensearch_core.reading import read_all
from gensearch_core.sets import write_set
from gensearch_study import load_study
from gensearch_study.task.records import read_record, record_path
from gensearch_study.task.sessions import Sessions
from tests.manual.running import DOCS, run_examples, write_inputs
from tests.server.process import COMMAND, RunningServer
from tests.study.browsing import answer, chromium, served, trace


def save(path, *shots, columns=1):
    pictures = [Image.open(io.BytesIO(shot)) for shot in shots]
    width = pictures[0].width + 8
    height = pictures[0].height + 8
    sheet = Image.new("RGB", (width * columns - 8, height * -(-len(shots) // columns) - 8), "white")
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (place % columns * width, place // columns * height))
    sheet.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def task(browser, folder, scratch):
    """The first real trial is traced as a simulated participant traced it."""
    shutil.copy(folder / "digits.npz", scratch)
    write_set(list(read_all(folder / "digits.npz"))[:1], scratch / "one.npz")
    assert gensearch(["study", "task", str(scratch / "task.toml"), "--init"]) == 0
    text = (scratch / "task.toml").read_text()
    (scratch / "task.toml").write_text(text.replace("practice.npz", "one.npz").replace("stimuli.npz", "digits.npz"))
    page = browser.new_page(viewport={"width": 560, "height": 560})
    shots = []
    with served(scratch / "task.toml") as address:
        page.goto(f"{address}?participant=me")
        page.click("#agree")
        page.fill("#distance", "60")
        page.wait_for_selector("#calibration button:enabled")
        shots.append(page.screenshot())
        page.click("#calibration button")
        page.wait_for_selector("#continue:enabled")
        shots.append(page.screenshot())
        page.click("#continue")
        sessions = Sessions(scratch / "task.toml", scratch / "data")
        for _ in range(len(sessions._practice)):
            answer(page, "")
        page.click("#continue")
        page.wait_for_selector("#trial.drawing")
        name = sessions._sequence(record := read_record(record_path(sessions.folder, "me")))[len(record.trials)]
        people = load_study(folder / "lab", settings=folder / "lab" / "import.toml").people
        trial = people[people.stimulus == name].iloc[0]
        for stroke in trial.drawing:
            if stroke.erased_at is None:
                trace(page, stroke.points[::3])
        shots.append(page.screenshot())
        page.click("#done")
        page.fill("#typed", trial.typed)
        page.check("#confidence input[value='4']")
        return [*shots, page.screenshot()]


def served_page(browser, folder):
    server = RunningServer(
        [*COMMAND, "--port=0", "--http-port=0", "--workers=1", f"--state={folder}/state"], folder / "log"
    )
    try:
        server.wait_until_ready()
        page = browser.new_page(viewport={"width": 1040, "height": 884})
        page.goto(server.http_address())
        page.wait_for_selector("#model option", state="attached")
        page.click("#examples button:has-text('object')")
        page.wait_for_selector("#caption:has-text('The answer')", timeout=600_000)
        return page.screenshot()
    finally:
        server.stop()


def main(folder, out):
    write_inputs()
    Solver().solve(samples("open")[0]).animate().save(out / "umbrella.gif")
    run_examples(DOCS / "tutorial-solve.md")[0].savefig(out / "tutorial-solve.png")
    run_examples(DOCS / "tutorial-generator.md")[0].save(out / "tutorial-generator.png")
    run_examples(DOCS / "tutorial-people.md")
    (scratch := folder / "task").mkdir()
    with chromium() as browser:
        save(out / "page.png", served_page(browser, folder))
        save(out / "study-task.png", *task(browser, folder, scratch), columns=2)
        page = browser.new_page(viewport={"width": 1000, "height": 700})
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector("#viewer[data-shown]")
        save(out / "study-report.png", page.screenshot())
        page.set_viewport_size({"width": 1366, "height": 700})
        page.fill("#time", "700")
        save(out / "study-viewer.png", page.locator("#viewer").screenshot())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)
        main(Path(temporary), DOCS / "images")
