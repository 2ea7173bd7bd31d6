"""Runs a page's examples. Blocks marked `console` are left out: they install, serve, train or download."""

import ast
import re
import shlex
import shutil
from pathlib import Path

from PIL import Image

from gensearch import samples
from gensearch_cli.main import main
from gensearch_core.making import render
from gensearch_core.sets import write_set

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def write_inputs():
    """The files that the examples name, in the working folder."""
    first, _ = items = samples()
    Image.fromarray(render(first.dots)).save("stimulus.png")
    drawing = Image.new("L", (160, 160))
    drawing.paste(255, (40, 50, 120, 52))
    drawing.save("drawing.png")
    write_set(items, "set.npz")
    for name in ("umbrella.png", "dots.png"):
        shutil.copy(DOCS / "images" / name, ".")


def run_examples(page, change=lambda code: code):
    """Gives what the last one shows in a notebook, and the names that they leave."""
    names = {}
    shown = None
    for language, code in blocks(page, "python", "sh"):
        if language == "python":
            *statements, last = ast.parse(change(code)).body
            exec(compile(ast.Module(statements, []), page.name, "exec"), names)
            shown = (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_command(*shlex.split(line, comments=True))
    return shown, names


def run_command(program, *words):
    """In this process, which saves loading torch for each."""
    try:
        status = main(words)
    except SystemExit as ended:
        status = ended.code
    assert (program, status) == ("gensearch", 0), words
