"""The first everyday object on a server that lacks SigLIP. A loopback server stands in for Hugging Face."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from gensearch_models.matching import BURST_SECONDS, WEIGHTS_BYTES
from gensearch_models.siglip_files import COMMIT, HASHES, siglip_folder
from tests.server.fixtures import started
from tests.server.paging import opened, pick, wait_for_the_end
from tests.study.browsing import chromium

pytestmark = pytest.mark.slow
BYTES_BEFORE_THE_PAUSE = 50 * 2**20


class Hub(ThreadingHTTPServer):
    """Refuses all until `is_up`. Then it serves SigLIP's real files, and pauses in the largest until `may_finish`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.folder = siglip_folder(may_download=True)
        self.is_up = False
        self.may_finish = threading.Event()
        self.requests = 0


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.file = self.server.folder / self.path.rpartition("/")[2]
        if not (self.server.is_up and self.file.name in HASHES):
            self.send_error(403)  # as a firewall would
            return False
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", HASHES[self.file.name])
        self.send_header("Content-Length", str(self.file.stat().st_size))
        self.end_headers()
        return True

    def do_GET(self):
        if not self.do_HEAD():
            return
        with self.file.open("rb") as content:
            self.wfile.write(content.read(BYTES_BEFORE_THE_PAUSE))
            if self.file.stat().st_size > BYTES_BEFORE_THE_PAUSE:
                self.server.may_finish.wait()
                shutil.copyfileobj(content, self.wfile)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever).start()
        yield hub
        hub.may_finish.set()
        hub.shutdown()


@pytest.fixture
def new_server(request, hub, tmp_path, monkeypatch):
    cache = tmp_path / "hub"
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    request.addfinalizer(lambda: shutil.rmtree(cache, ignore_errors=True))  # pytest would keep the 800 MB
    return started(request, tmp_path / "log", "--workers=1", f"--state={tmp_path / 'state'}")


def test_a_download_fails_is_tried_again_and_leads_to_rival_objects(hub, new_server):
    assert (hub.folder / "model.safetensors").stat().st_size == WEIGHTS_BYTES
    with chromium() as browser, opened(browser, new_server) as page:
        pick(page, "digit")
        wait_for_the_end(page)
        assert hub.requests == 0

        pick(page, "object")
        expect(page.locator("#error")).to_contain_text("the server could not download")
        assert page.inner_text("#verdict").endswith(": 7")

        hub.is_up = True
        page.wait_for_timeout(1000 * BURST_SECONDS)
        page.click("#retry")
        expect(page.locator("#verdict")).to_have_text("Downloading…")
        expect(page.locator("#download-size")).to_have_text(f"{BYTES_BEFORE_THE_PAUSE // 10**6} MB so far")
        expect(page.locator("#download-size")).to_be_in_viewport()

        hub.may_finish.set()
        wait_for_the_end(page)
        assert page.inner_text("#verdict").endswith(": umbrella")
        assert page.inner_text("#searched").startswith("Auto chose to look for an everyday object (open)")
        expect(page.locator("#download")).to_be_hidden()
        assert page.evaluate("fetch('download.json').then((reply) => reply.json())") is None

        last_rivals = rivals_on(page)
        page.press("#step", "Home")
        first_rivals = rivals_on(page)
    for rivals in (first_rivals, last_rivals):
        assert len(rivals) == len(set(rivals.values())) >= 3
    assert first_rivals != last_rivals


def rivals_on(page):
    """Each rival's picture, by its name."""
    read = "(items) => items.map((item) => [item.textContent, item.firstChild.toDataURL()])"
    return dict(page.locator("#rivals li").evaluate_all(read))
