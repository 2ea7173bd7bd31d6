"""A real Chromium, a real task server, and a participant's hand."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
QUIET += ["--disable-sync", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@contextmanager
def served(settings, port=0, stderr=None):
    """The address of `gensearch study task`, without a query."""
    command = [sys.executable, "-m", "gensearch_cli", "study", "task", os.fspath(settings), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            yield process.stdout.readline().partition("?")[0]
        finally:
            process.send_signal(signal.SIGTERM)


def trace(page, points):
    """Draw one stroke through canvas points with the mouse."""
    box = page.locator("#pad").bounding_box()
    for place, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + (x + 0.5) * box["width"] / 160, box["y"] + (y + 0.5) * box["height"] / 160)
        if place == 0:
            page.mouse.down()
    page.mouse.up()


def answer(page, text, confidence=3):
    page.click("#done")
    page.fill("#typed", text)
    page.check(f"#confidence input[value='{confidence}']")
    with page.expect_response("**/api/trial"):
        page.click("#submit")
