"""What a user does on the server's page, through Playwright."""

import io
import json
from contextlib import contextmanager

from PIL import Image
from playwright.sync_api import expect

from gensearch_core.making import render

UPRIGHT_PHONE = {"width": 360, "height": 700}
SIDEWAYS_PHONE = {"width": 667, "height": 320}

expect.set_options(timeout=120_000)


@contextmanager
def opened(browser, server):
    """The page on a phone. Afterwards it must fit the screen, have had no fault, and have called no other host."""
    faults = []
    addresses = []
    with browser.new_context(viewport=UPRIGHT_PHONE, reduced_motion="reduce") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(server.http_address())
        page.wait_for_selector("#model option", state="attached")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not faults
    assert all(address.startswith((server.http_address(), "blob:", "data:")) for address in addresses)


def pick(page, kind):
    """Click the first example of a kind: "digit", "clothes" or "object"."""
    page.get_by_role("button", name=kind, exact=True).first.click()


def upload(page, field, name, content):
    page.set_input_files(field, {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def wait_for_the_end(page):
    """Until the search is solved, and has been played to its last step."""
    expect(page.locator("#save-json")).to_be_visible()
    expect(page.locator("#forward")).to_have_attribute("aria-disabled", "true")


def downloaded_result(page):
    with page.expect_download() as download:
        page.press("#save-json", "Enter")
    return json.loads(download.value.path().read_text())


def png_of(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def picture_of(dots):
    return png_of(render(dots))
