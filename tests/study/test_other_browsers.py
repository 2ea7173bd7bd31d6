"""The task in Firefox and in WebKit, which Safari is built on, through their own WebDriver programs."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.support.expected_conditions import element_to_be_clickable, presence_of_element_located
from selenium.webdriver.support.wait import WebDriverWait

from gensearch_study import load_study
from tests.study.browsing import served
from tests.study.examples import NOISE_Y, dots_at, row
from tests.study.test_browser import task_file

# All but loopback goes to a proxy that is not there, so the browser cannot call its maker.
NO_NETWORK = {"network.proxy.type": 1, "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
NO_NETWORK |= {f"network.proxy.{kind}": "127.0.0.1" for kind in ("http", "ssl")}
NO_NETWORK |= {f"network.proxy.{kind}_port": 1 for kind in ("http", "ssl")} | {"network.dns.disabled": True}


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.preferences.update(NO_NETWORK)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@contextmanager
def webkit():
    path = program("WebKitWebDriver")
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1200x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            service = webdriver.WebKitGTKService(
                path, env=os.environ | {"DISPLAY": f":{int(screen.stdout.readline())}"}
            )
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            screen.terminate()


@pytest.mark.parametrize("browser", [firefox, webkit])
def test_a_trial_with_a_tap_and_a_reload(browser, stimuli, tmp_path, monkeypatch):
    def found(selector, condition=element_to_be_clickable):
        return WebDriverWait(driver, 60).until(condition(("css selector", selector)))

    def stroke(*points):
        pad = found("#trial.drawing #pad")
        hand = webdriver.ActionChains(driver, duration=0)
        for place, point in enumerate(points):
            hand.move_to_element_with_offset(pad, *(round((value - 79.5) * pad.size["width"] / 160) for value in point))
            if place == 0:
                hand.click_and_hold()
        hand.release().perform()

    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    monkeypatch.setenv("SE_OFFLINE", "true")
    with (
        served(task_file(tmp_path, stimuli, "size_pixels = 320\ndrawing_seconds = 600")) as address,
        browser() as driver,
    ):
        driver.get(f"{address}?id=a")
        found("#agree").click()
        found("#continue").click()
        stroke((150, 150))
        stroke(*row(NOISE_Y, 4)[::3])
        driver.refresh()
        found("#trial.drawing #done").click()
        found("#typed").send_keys("seven")
        found("#confidence input[value='4']", presence_of_element_located).click()
        found("#submit").click()
        found("#trial.drawing #done")
    study = load_study(tmp_path / "data", stimuli=stimuli)
    (trial,) = study.people.itertuples()
    assert (trial.answer, trial.confidence, trial.interrupted, trial.shrunk, len(trial.drawing)) == (
        "7",
        4,
        True,
        False,
        1,
    )
    assert trial.covered.tolist() == dots_at(study.stimuli.constellations[trial.stimulus], row(NOISE_Y, 4))
