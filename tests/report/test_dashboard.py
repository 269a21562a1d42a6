"""The dashboard's server: who may read and steer, and which study it shows."""

import json
import re
import shutil
import signal
from http.client import HTTPConnection
from urllib.request import urlopen

import pytest
from pages import eventful, serving, surefoot
from toy import Toy, wait_for

from surefoot import Study
from surefoot.core.study_event import RunStarted, Ticked
from surefoot.store.journal import Journal


def get(server, path, host=None, method="GET"):
    return fetch(server.server_port, f"{path}{'&' if '?' in path else '?'}token={server.token}", host, method)


def post(server, order, query="", **headers):
    body = order if isinstance(order, bytes) else json.dumps(order)
    return fetch(server.server_port, f"/steer?{query or f'token={server.token}'}", None, "POST", body, **headers)


def fetch(port, path, host=None, method="GET", body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request(method, path, body, headers if host is None else {"Host": host})
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def changes(server, since=""):
    return json.loads(get(server, f"/changes?since={since}")[1])


def record(study, *events):
    journal = Journal(study.context.layout.journal)
    with journal.transaction():
        journal.append(events)


@pytest.fixture
def study(tmp_path):
    return Study.open(Toy(tmp_path).path)


def test_it_listens_on_loopback_and_refuses_other_hosts(study):
    with serving(study.context.layout.project) as server:
        port = server.server_port
        assert server.socket.getsockname()[0] == "127.0.0.1"
        for host in (f"127.0.0.1:{port}", "localhost:9000", "LOCALHOST", "[::1]:1"):
            assert get(server, "/trials/0", host)[0] == 200
        for host in (f"site.invalid:{port}", "localhost.site.invalid", "127.0.0.1.site.invalid", "x@localhost", ""):
            for path in ("/", "/trials/0", "/changes?since="):
                status, text = get(server, path, host)
                assert (status, server.token in text) == (403, False)


def test_every_route_needs_the_token_which_no_reply_gives_away(study):
    project = study.context.layout.project
    with serving(project) as server, serving(project) as other:
        for path in ("/", "/trials/0", "/changes", "/nowhere"):
            for query in ("", "?token=", "?token=%C3%A9", f"?token={other.token}", f"?token={server.token[:-1]}"):
                status, text = fetch(server.server_port, path + query)
                assert (status, server.token in text, study.name in text) == (403, False, False)
        with urlopen(server.url) as reply:
            assert (reply.headers["Referrer-Policy"], reply.headers["Set-Cookie"]) == ("no-referrer", None)
            assert server.token not in reply.read().decode()


def test_reading_changes_no_file_and_serves_nothing_but_the_page(tmp_path):
    def files():
        return {path: path.read_bytes() for path in toy.path.rglob("*") if path.is_file()}

    toy = eventful(tmp_path)
    before = files()
    with serving(toy.path) as server:
        assert [get(server, path)[0] for path in ("/", "/changes?since=", "/trials/4")] == [200] * 3
        assert [get(server, path)[0] for path in ("/trials/9", "/trials/x", "/train.py", "/../train.py")] == [404] * 4
        assert get(server, "/", method="POST")[0] == 404
    assert files() == before


def test_the_page_is_sent_again_only_when_more_than_time_has_passed(study):
    with serving(study.context.layout.project) as server:
        version = changes(server)["version"]
        record(study, Ticked(5.0))
        assert changes(server, version)["page"]["trials"] == []
        study.note("try smaller batches")
        assert changes(server, version)["page"]["trials"][0]["idea"] == "baseline"


def test_a_running_curve_has_whole_lines_only_and_never_comes_from_the_log_or_a_dead_study(tmp_path):
    def running_curves(server):
        """Once the last whole line has come."""
        series = changes(server)["now"]["charts"].get("running", {}).get("series", [])
        return series if any(2.25 in each["y"] for each in series) else None

    output = "".join(f"step {n} lr: 0.{n} train_loss: {loss}\r" for n, loss in enumerate((3.5, 2.5, 2.25)))
    script = f"import os, time\nos.write(1, {output.encode()} + b'step 3 train_loss: 1')\ntime.sleep(600)\n"
    toy = Toy(tmp_path, "lower(1)", {"train.py": script}, preset="vanilla")
    Study.open(toy.path, runs=3)
    coordinator = toy.start("run")
    try:
        with serving(toy.path) as server:
            (series,) = wait_for(lambda: running_curves(server))
            assert series["y"] == [3.5, 2.5, 2.25]
            Study.load(toy.path).context.layout.log(1).unlink()
            assert running_curves(server) == [series]
            wait_for(lambda: Study.load(toy.path).history.last(RunStarted))
            coordinator.kill()
            coordinator.wait()
            assert changes(server)["now"]["charts"] == {}
    finally:
        coordinator.kill()


def test_steering_is_refused_without_the_token_from_another_origin_and_when_it_makes_no_sense(study):
    note, before = {"action": "note", "text": "try smaller batches"}, len(study.history.events)
    with serving(study.context.layout.project) as server:
        own = f"http://127.0.0.1:{server.server_port}"
        for order in (note, {"action": "pause"}, {"action": "stop"}, {"action": "stop-run", "run": 1}):
            assert [post(server, order, query, Origin=own)[0] for query in ("x=1", "token=0")] == [403] * 2
            for origin in ("http://site.invalid", "null", "http://127.0.0.1:1", f"{own}.site.invalid"):
                assert post(server, order, Origin=origin)[0] == 403
            assert post(server, order, **{"Sec-Fetch-Site": "same-site"})[0] == 403
            assert post(server, order, Host="site.invalid", Origin="http://site.invalid")[0] == 403
        assert get(server, "/steer?action=stop")[0] == 404
        for order in (b"", b"\xff{", b"[" * 9000, [], {"action": "note", "text": 1}, {"action": "stop-run"}):
            assert post(server, order)[0] == 400
        assert post(server, {"action": "note", "text": " "}) == (409, "The note is empty.")
        assert "is not running" in post(server, {"action": "pause"})[1]
        assert "not under way" in post(server, {"action": "stop-run", "run": 1})[1]
        assert len(study.history.events) == before
        assert post(server, note, Origin=own)[0] == 200
    assert study.now().notes == ("try smaller batches",)


def test_a_tab_neither_shows_nor_steers_a_study_that_took_the_name_of_its_own(study):
    layout = study.context.layout
    with serving(layout.project) as server:
        tab = "token={token}&study={study}&began={began}".format(token=server.token, **changes(server))
        shutil.rmtree(layout.folder)
        assert "Waiting for a study" in get(server, "/")[1]
        successor = Study.open(layout.project, layout.name)
        told = json.loads(get(server, f"/changes?{tab}")[1])
        assert "has been deleted" in told["notice"] and told["other"]["study"] == layout.name and "page" not in told
        assert post(server, {"action": "note", "text": "for the old one"}, tab)[0] == 409
        assert successor.now().notes == () and "page" in changes(server)


def test_a_port_in_use_is_explained(study):
    project = study.context.layout.project
    with serving(project) as server:
        assert "Choose another with --port" in surefoot(project, "dashboard", "--port", server.server_port, code=1)


def test_the_command_prints_its_address_waits_for_its_study_and_ends_quietly_on_ctrl_c(tmp_path):
    toy = Toy(tmp_path)
    process = toy.start_interruptible("dashboard", "--port=0", "--study=mine")
    try:
        port, path = re.search(r"http://127\.0\.0\.1:(\d+)(/\S+)", process.stdout.readline()).groups()
        assert process.stdout.readline() == "Waiting for study mine to start.\n"
        Study.open(toy.path, "mine")
        assert "What improved?" in fetch(int(port), path)[1]
    finally:
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[0], process.returncode) == ("", 0)
