import asyncio
import itertools
import json
import mimetypes
import shutil
import stat
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from aiohttp.test_utils import TestClient as HttpClient
from aiohttp.test_utils import TestServer as HttpServer
from hypothesis import given
from hypothesis import strategies as st

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_study import load_study
from gensearch_study.task.folder import default_folder
from gensearch_study.task.order import balanced_order, sequence
from gensearch_study.task.origins import Origins
from gensearch_study.task.records import VERSION, Response, read_record, record_path
from gensearch_study.task.server import make_app
from gensearch_study.task.sessions import Sessions
from tests.study.browsing import served

RESPONSE = {"strokes": [], "answer": "first", "rt": 1}
RELEASED = Path(__file__).parents[1] / "released"


@contextmanager
def http(sessions, *listed):
    """A function that sends one request to a real server on loopback, and gives its status, type and text."""

    async def start():
        client = HttpClient(HttpServer(make_app(sessions, Origins("127.0.0.1", listed))))
        await client.start_server()
        return client

    async def send(path, **options):
        async with client.request("POST" if options.keys() - {"headers"} else "GET", path, **options) as reply:
            return reply.status, reply.content_type, await reply.text()

    with sessions.claimed(), asyncio.Runner() as runner:
        client = runner.run(start())
        try:
            yield lambda path, **options: runner.run(send(path, **options))
        finally:
            runner.run(client.close())


@pytest.fixture
def settings(tmp_path, stimuli):
    path = tmp_path / "task.toml"
    assert main(["study", "task", str(path), "--init"]) == 0
    path.write_text(path.read_text().replace('"stimuli.npz"', f"'{stimuli}'").replace('"practice.npz"', ""))
    return path


@given(st.integers(1, 9), st.integers(0, 99))
def test_orders_are_balanced_for_place_and_for_what_came_before(count, seed):
    repeats = 1 + count % 2
    orders = [balanced_order(count, participant, seed).tolist() for participant in range(count * repeats)]
    assert all(sorted(place) == sorted([*range(count)] * repeats) for place in zip(*orders, strict=True))
    followers = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert followers == dict.fromkeys(itertools.permutations(range(count), 2), repeats)


def test_matched_sets_show_each_object_once_and_rotate():
    sets = [[f"{level}{row}" for row in range(6)] for level in "abc"]
    seen = [sequence(sets, True, participant, 1) for participant in range(3)]
    assert all(sorted(name[1] for name in names) == list("012345") for names in seen)
    assert sorted(itertools.chain(*seen)) == sorted(itertools.chain(*sets))


def test_trials_need_consent_and_are_never_replaced(settings, tmp_path):
    sessions = Sessions(settings, tmp_path / "data")
    who = {"participant": "../a b"}
    with http(sessions) as request:

        def send(index, **changes):
            status, _, text = request("/api/trial", json={**who, "index": index, "response": RESPONSE | changes})
            return json.loads(text)["index"] if status == 200 else status

        assert json.loads(request("/api/resume", json=who)[2]) == {"consented": False}
        assert send(0) == 400
        assert [path.name for path in sessions.folder.glob("*.json")] == ["task.json"]
        request("/api/consent", json=who)
        assert send(0, rt=-1) == 400
        assert [send(0), send(0, answer="again"), send(3)] == [1, 1, 1]
        late = {**who, "index": 0, "elapsed": 5}
        assert request("/api/checkpoint", json=late)[0] == 200
        assert read_record(record_path(sessions.folder, "../a b")).attempt is None
    assert load_study(sessions.folder).people[["observer", "typed"]].to_numpy().tolist() == [["../a b", "first"]]

    settings.write_text(settings.read_text().replace("seed = 1", "seed = 2"))
    with pytest.raises(InputError, match="differs in seed"), Sessions(settings, sessions.folder).claimed():
        pass
    record = record_path(sessions.folder, "../a b")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"version": VERSION + 1}))
    with pytest.raises(InputError, match="needs a newer GenSearch"):
        load_study(sessions.folder)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sead = 1", "sead: no such setting"),
        ("completion_url = 'ftp:x'", "completion_url: "),
        ("size_pixels = 320", "not both"),
        ("seed = ", "is not valid TOML"),
    ],
)
def test_a_bad_setting_is_one_line(settings, capsys, line, cause):
    settings.write_text(f"{line}\n{settings.read_text()}")
    assert main(["study", "task", str(settings)]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


@pytest.mark.parametrize("edited", [False, True])
def test_it_warns_until_the_consent_text_is_the_labs_own(settings, tmp_path, edited):
    if edited:
        settings.write_text(settings.read_text().replace("Put the consent text that", "Here is what"))
    with (tmp_path / "log").open("w") as log, served(settings, stderr=log) as address:
        assert address.startswith("http://")
    assert ("no consent text" in (tmp_path / "log").read_text()) != edited


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr("gensearch_cli.commands.study.EXTRA", ("pandas", "not_installed"))
    assert main(["study", "task", "task.toml"]) == 1
    message = capsys.readouterr().err
    assert "needs not_installed; run: pip install " in message and '"jinja2' in message


def test_only_the_tasks_own_page_and_a_listed_proxy_can_make_a_participant(settings, tmp_path):
    """The names are only sent as headers, to the test's own server."""
    sessions = Sessions(settings, tmp_path / "data")
    with http(sessions, "HTTPS://Lab.example:443/") as request:

        def consent(name, **headers):
            return request("/api/consent", json={"participant": name}, headers=headers)[0]

        assert consent("a", Host="foreign.example", Origin="http://foreign.example") == 403
        assert consent("b", Origin="http://foreign.example") == consent("c", Origin="null") == 403
        assert request("/api/consent", data='{"participant": "d"}')[0] == 415
        assert request("/api/consent", data="{", headers={"Content-Type": "application/json"})[0] == 400
        assert consent("own", Host="localhost:8000", Origin="http://localhost:8000") == 200
        assert consent("proxied", Host="lab.example", Origin="https://lab.example") == 200
    assert sorted(path.name.partition("-")[0] for path in sessions.folder.glob("*-*.json")) == ["own", "proxied"]


def test_scripts_keep_their_type_where_the_system_calls_them_plain_text(settings, tmp_path, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("task.js")[0] == "text/plain"
    with http(Sessions(settings, tmp_path / "data")) as request:
        types = [request(path)[1] for path in ("/", "/task.css", "/task.js")]
    assert types == ["text/html", "text/css", "text/javascript"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_other_users_cannot_read_participants_files(settings, tmp_path):
    (tmp_path / "data").mkdir(mode=0o755)
    sessions = Sessions(settings, tmp_path / "data")
    with sessions.claimed():
        sessions.consent("a")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (sessions.folder, record_path(sessions.folder, "a"))]
    assert modes == [0o700, 0o600]


def test_each_task_has_its_own_folder_and_each_participant_the_texts_that_they_saw(settings, tmp_path):
    for name in ("cued", "uncued", "cued"):
        path = tmp_path / f"{name}.toml"
        path.write_text(settings.read_text().replace("Each picture", f"{name}: each picture"))
        sessions = Sessions(path, default_folder(path))
        with sessions.claimed():
            sessions.consent(name)
            sessions.save(name, 0, Response(**RESPONSE))
    for name, folder in (("cued", "data"), ("uncued", "data-uncued")):
        record = read_record(record_path(tmp_path / folder, name))
        assert record.task == f"{name}.toml" and record.texts[0].instructions.startswith(f"{name}: ")
    warnings = load_study([tmp_path / "data", tmp_path / "data-uncued"]).unmatched.detail
    assert warnings.str.contains("saw another text as instructions").sum() == 1
    with (
        pytest.raises(InputError, match=r"participants of cued\.toml"),
        Sessions(settings, tmp_path / "data").claimed(),
    ):
        pass

    path.write_text(path.read_text().replace("What is the object?", "What is it?"))
    edited = Sessions(path, default_folder(path))
    with edited.claimed():
        edited.resume("cued")
        edited.resume("cued")
    texts = read_record(record_path(tmp_path / "data", "cued")).texts
    assert [(each.from_trial, each.question) for each in texts] == [(0, "What is the object?"), (1, "What is it?")]


def holds(whole, part):
    """Whether `whole` has every value of `part`, at any depth."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize(
    ("release", "task", "data", "participant"),
    [
        ("0.1.0", "task.toml", "participants", "simulated 1"),
        ("0.2.0", "participants/task.toml", "participants/data", "simulated 2"),
        ("0.3.0", "participants/task.toml", "participants/data", "simulated 3"),
    ],
)
def test_what_a_release_stored_opens_whole_and_goes_on(tmp_path, release, task, data, participant):
    folder = shutil.copytree(RELEASED / release / data, tmp_path / "data")
    path = record_path(folder, participant)
    stored = json.loads(path.read_text())
    stored.pop("checksum", None)
    assert holds(read_record(path).model_dump(mode="json"), stored | {"version": VERSION})
    assert load_study(folder).people.typed.tolist() == [trial["answer"] for trial in stored["trials"]]

    sessions = Sessions(RELEASED / release / task, folder)
    with sessions.claimed():
        index = sessions.resume(participant)["index"]
        sessions.save(participant, index, Response(**RESPONSE))
    *earlier, added = json.loads(path.read_text())["trials"]
    assert holds(earlier, stored["trials"]) and added["answer"] == "first"
    assert json.loads((folder / "task.json").read_text())["settings_file"] == "task.toml"
