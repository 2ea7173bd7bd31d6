"""A third kind of object, from nothing but installed fonts: `python -m benchmarks.letters`. It needs fontconfig.

It draws capital letters into a folder, as a user would keep them, then runs `gensearch train` on that folder and solves
constellations of letters from font families that the model never saw. It resumes where it stopped.
"""

import argparse
import string
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.accuracy.stimuli import Stimuli
from benchmarks.accuracy.tables import accuracy
from benchmarks.accuracy.trials import Trial, TrialStore
from gensearch import Solver
from gensearch_cli.main import main as gensearch
from gensearch_core.spec import PRESETS

SIDE = 84
PER_LETTER = {"train": 400, "test": 20}
HOLD_OUT_EVERY = 5  # families
NOT_LETTERS = ("D050000L", "Symbol", "Dingbat", "Math")  # fonts that claim English and draw something else


def font_families() -> dict[str, list[str]]:
    """The files of each installed family of fonts that has the Latin letters."""
    listing = subprocess.run(["fc-list", ":lang=en", "-f", "%{family[0]}\t%{file}\n"], capture_output=True, text=True)
    families: dict[str, list[str]] = {}
    for family, file in sorted(line.split("\t") for line in listing.stdout.splitlines()):
        if file.endswith((".ttf", ".otf")) and not any(word in family for word in NOT_LETTERS):
            families.setdefault(family, []).append(file)
    return families


def draw_letter(letter: str, font_file: str, random: np.random.Generator) -> Image.Image:
    """Black on white, turned by up to 10 degrees, and filling about two thirds of the picture."""
    page = Image.new("L", (3 * SIDE, 3 * SIDE))
    font = ImageFont.truetype(font_file, SIDE)
    weight = int(random.integers(1, 3))
    ImageDraw.Draw(page).text((SIDE, SIDE), letter, 255, font, stroke_width=weight)
    page = page.rotate(random.uniform(-10, 10), Image.Resampling.BICUBIC)
    ink = page.crop(page.getbbox())
    scale = random.uniform(0.64, 0.76) * SIDE / max(ink.size)
    ink = ink.resize((round(ink.width * scale), round(ink.height * scale)), Image.Resampling.LANCZOS)
    picture = Image.new("L", (SIDE, SIDE), 255)
    picture.paste(0, tuple((SIDE - length) // 2 + int(random.integers(-3, 4)) for length in ink.size), ink)
    return picture


def draw_dataset(folder: Path) -> None:
    """Write a folder of pictures for each letter. The two splits share no family of fonts."""
    families = font_families()
    random = np.random.default_rng(0)
    held_out = list(families)[2::HOLD_OUT_EVERY]
    splits = {"train": [name for name in families if name not in held_out], "test": held_out}
    for split, names in splits.items():
        print(f"{split}: {', '.join(names)}")
        for letter in string.ascii_uppercase:
            (folder / split / letter).mkdir(parents=True, exist_ok=True)
            for number in range(PER_LETTER[split]):
                font_file = random.choice(families[names[number % len(names)]])
                draw_letter(letter, font_file, random).save(folder / split / letter / f"{number}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/letters"))
    parser.add_argument("--count", type=int, default=200, help="constellations to solve at each level")
    args = parser.parse_args()
    pictures = args.work / "pictures"
    model = args.work / "model"
    if not model.exists():
        draw_dataset(pictures)
    lengths = ["--generators", "conditional", "--steps", "4000", "--classifier-steps", "150"]
    if not (model / "card.json").exists():
        status = gensearch(["train", f"--dataset={pictures}", f"--out={model}", *lengths])
        if status:
            raise SystemExit(status)
    store = TrialStore(args.work, Solver())
    for level in (11, 17):
        outcomes = store.outcomes(Trial(Stimuli(str(pictures), level), args.count, PRESETS["untrained"], str(model)))
        confidence = outcomes["confidence"].mean()
        print(f"level {level}: {accuracy(outcomes)} of {len(outcomes)}, mean confidence {confidence:.0%}")


if __name__ == "__main__":
    main()
