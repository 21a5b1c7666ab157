"""The server's answers and refusals, with no browser."""

import re
import signal
import subprocess
import sys
import time
from dataclasses import fields
from http.client import HTTPConnection
from pathlib import Path
from queue import Queue
from urllib.parse import unquote, urlsplit

import httpx
import pytest
from studies import write_pair

from morphoflux import InputError
from morphoflux.cli.app import app
from morphoflux.cli.serve import _browsing
from morphoflux.web import Server
from morphoflux.web.forms import FORMS

DETACHED = """NRRD0004
type: uint8
dimension: 3
sizes: 9 9 9
space: RAS
space directions: (1,0,0) (0,1,0) (0,0,1)
encoding: raw
byte skip: 352
data file: ../secret.nii
"""


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as opened:
        yield opened


def ask(client, name, **question):
    return client.post(f"api/{name}", json=question)


def start(client, form, output="", **values):
    return ask(client, "start", form=form, values=values, output=output)


def awaited(client, id, is_there):
    deadline = time.monotonic() + 120
    while not is_there(job := ask(client, "jobs").json()[id - 1]):
        assert time.monotonic() < deadline, job
        time.sleep(0.05)
    return job


def test_only_the_token_from_the_apps_own_pages_gets_in(client, server):
    address = urlsplit(server.url)
    assert client.get("").status_code == 200
    assert client.get("", headers={"Host": "localhost:9000"}).status_code == 200
    for path in ("", "api/results", "shared/page.css", f"{address.path[1:-2]}/", "é/"):
        assert client.get(f"http://{address.netloc}/{path}").status_code == 403
    for name, value in [
        ("Host", "lab.example"),
        ("Host", "127.0.0.1.lab.example"),
        ("Origin", "http://lab.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ]:
        assert (
            client.post("api/jobs", json={}, headers={name: value}).status_code == 403
        )


def test_nothing_outside_the_folder_is_read(client, server, home):
    secret = home.parent / "secret.nii"
    (home / "link.nii").symlink_to(secret)
    (home / "slices").mkdir()
    (home / "slices/1.tif").symlink_to(secret)
    (home / "detached.nhdr").write_text(DETACHED)
    (home / "outside.csv").write_text("id,scan\na,../secret.nii\n")
    for path in ("../secret.nii", str(secret), "link.nii", "slices", "detached.nhdr"):
        read = ask(client, "info", path=path, entry="scan", form="scan", values={})
        assert read.status_code == 403, path
        assert start(client, "scan", scan=path).status_code == 403, path
        assert (
            start(client, "register", fixed=".", moving=".", mask=path).status_code
            == 403
        )
    assert start(client, "study_asymmetry", table="outside.csv").status_code == 403
    assert start(client, "scan", "../out", scan="outside.csv").status_code == 403
    for name in ("listing", "result", "rescore", "study"):
        assert ask(client, name, path="..").status_code == 403
    assert "link.nii" not in ask(client, "listing", path="").text

    address = urlsplit(server.url)  # this client leaves the dots in a path
    for path in (
        "files/../secret.nii",
        f"files/{secret}",
        "files/link.nii",
        "shared/../page.py",
    ):
        raw = HTTPConnection(address.netloc)
        raw.request("GET", address.path + path)
        assert raw.getresponse().status in (403, 404), path
        raw.close()


def test_uploads_are_limited_and_replace_nothing(client, home):
    def put(name, content):
        return client.put(f"upload/{name}", content=content).status_code

    assert put("a/page.html", b"<p>first") == 200
    assert put("a/page.html", b"second") == 409
    assert put("a/large", bytes(2_000_001)) == 413
    assert put("a/endless", iter([b"x"])) == 411
    assert put("%2e%2e/planted", b"x") == 403
    assert [path.name for path in (home / "uploads/a").iterdir()] == ["page.html"]
    page = client.get("files/uploads/a/page.html")
    assert page.text == "<p>first"
    assert page.headers["content-security-policy"].startswith("sandbox ")


@pytest.fixture
def in_the_background():
    """A script's background jobs inherit this."""
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGINT, usual)


@pytest.mark.usefixtures("in_the_background")
def test_a_job_fails_in_words_or_is_cancelled_without_a_trace(client, home):
    left, right = write_pair(home, 5, "condyle", 0.4).split(",")
    (home / "cyclopts.py").write_text("raise SystemExit('imported from the folder')")
    assert "Right" in start(client, "asymmetry", left=left).text
    wrong = start(client, "asymmetry", left=left, right=right, scale="-1").json()["id"]
    job = awaited(client, wrong, lambda job: job["state"] == "failed")
    assert job["message"].startswith("--scale must be a number above zero")

    running, waiting = (
        start(client, "asymmetry", name, left=left, right=right).json()["id"]
        for name in ("stopped", "queued")
    )
    awaited(client, running, lambda job: len(job["stages"]) > 1)
    for id in (waiting, running):
        ask(client, "cancel", id=id)
    assert [job["state"] for job in ask(client, "jobs").json()[-2:]] == [
        "cancelled"
    ] * 2
    assert not [*home.glob("stopped"), *home.glob("queued"), *home.glob(".morphoflux*")]


@pytest.mark.parametrize("key", FORMS)
def test_a_form_has_every_option_and_the_command_takes_its_words(key):
    form = FORMS[key]
    entries = {entry.name: entry for entry in form.entries}
    missing = {item.name for item in fields(form.options)} - set(entries)
    assert missing <= {"scheduler", "slurm", "queue", "walltime"}
    assert all(entry.help for entry in entries.values())
    values = {
        entry.name: "--overwrite" for entry in form.inputs if entry.kind == "file"
    }
    _, bound, _ = app.parse_args(
        form.words(values | {"threads": "3"}, "-o"), exit_on_error=False
    )
    assert bound.arguments["options"].threads == 3
    assert not bound.arguments["out"].overwrite
    assert bound.arguments["out"].output.name == "-o"
    with pytest.raises(InputError, match="has no overwrite"):
        form.words({"overwrite": True}, "out")


def test_the_command_prints_its_address_and_stops_when_told(tmp_path):
    words = [
        sys.executable,
        "-m",
        "morphoflux",
        "serve",
        tmp_path,
        "--no-browser",
        "--port",
        "0",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", address)
            assert "morphoflux" in httpx.get(address, trust_env=False, timeout=60).text
            with pytest.raises(InputError, match="already in use"):
                Server(tmp_path, urlsplit(address).port, 1)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_the_browser_is_given_a_private_file_and_no_token(monkeypatch):
    given, url = Queue(), "http://127.0.0.1:8750/secret/"
    monkeypatch.setattr("webbrowser.open", given.put)
    with _browsing(url):
        address = given.get(timeout=60)
        page = Path(unquote(urlsplit(address).path))
        assert "secret" not in address and url in page.read_text()
        assert page.stat().st_mode & 0o777 == 0o600
    assert not page.exists()
