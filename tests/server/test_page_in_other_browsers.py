"""The server's page in Firefox and in WebKit, which Safari is built on."""

import pytest
from selenium.webdriver.support.expected_conditions import element_to_be_clickable, text_to_be_present_in_element
from selenium.webdriver.support.wait import WebDriverWait

from gensearch import samples
from tests.server.paging import picture_of
from tests.study.test_other_browsers import firefox, webkit

# WebKit's driver cannot choose a file.
CHOOSE_FILE = """
const [id, name, bytes] = arguments;
const transfer = new DataTransfer();
transfer.items.add(new File([new Uint8Array(bytes)], name));
document.getElementById(id).files = transfer.files;
document.getElementById(id).dispatchEvent(new Event("change"));
"""
COUNT_OUTLINE_PIXELS = """
const pixels = arguments[0].getContext("2d").getImageData(0, 0, arguments[0].width, arguments[0].height).data;
return pixels.filter((red, at) => at % 4 === 0 && red < 80 && pixels[at + 2] > 160).length;
"""


@pytest.mark.parametrize("browser", [firefox, webkit])
def test_an_example_a_bad_file_and_a_picture(browser, server, monkeypatch):
    def wait_for_text(selector, text):
        WebDriverWait(driver, 120, 0.1).until(text_to_be_present_in_element(("css selector", selector), text))

    def click(selector):
        WebDriverWait(driver, 120, 0.1).until(element_to_be_clickable(("css selector", selector))).click()

    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    monkeypatch.setenv("SE_OFFLINE", "true")
    with browser() as driver:
        driver.get(server.http_address())
        wait_for_text("#preset-hint", "The default effort")
        click("#examples button")
        wait_for_text("#caption", "The ")
        wait_for_text("#verdict", ": 7")
        wait_for_text("#searched", "Auto chose to look for a digit")
        click("#back")
        wait_for_text("#caption", "Generation")
        canvases = driver.find_elements("css selector", "#result canvas")
        assert len(canvases) > 1
        assert all(driver.execute_script(COUNT_OUTLINE_PIXELS, canvas) > 100 for canvas in canvases)

        driver.execute_script(CHOOSE_FILE, "file", "notes.png", list(b"words"))
        wait_for_text("#error", "notes.png is not a PNG")
        driver.execute_script(CHOOSE_FILE, "file", "boot.png", list(picture_of(samples("fashion")[0].dots)))
        wait_for_text("#verdict", ": Ankle boot")
