"""Every test names its own server on loopback with --mirror; none may reach a dataset's real one."""

import hashlib
import json
import random
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from mindload import Dataset, Registry
from mindload_datasets.downloads import Download, PublicDataset, RemoteFile
from mindload_tools.fetch import downloader
from public_data import write_cog_bci

EEGMAT = "/eegmat/1.0.0"
PART = 100_000


def content(name, size=300_000):
    return random.Random(name).randbytes(size)


def md5(data):
    return hashlib.md5(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Answers as PhysioNet, Zenodo and S3 do. `faults` lists, by file name, what befalls its next requests."""

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        query, name = parse_qs(url.query), url.path.removesuffix("/content").rpartition("/")[2]
        body = self.bucket_page(query) if url.path == "/openneuro.org" else server.files.get(url.path)
        fault = server.faults[name].pop(0) if self.command == "GET" and server.faults.get(name) else ""
        if body is None or fault == "busy":
            return self.send_error(503 if fault else 404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        server.agent = self.headers["User-Agent"]
        if self.command == "GET":
            server.requests.append((name, start))
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        body = body[:PART] if "partNumber" in query else body[start:]
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write({"cut": body[: 1 << 16], "dead": b"", "damaged": body[::-1]}.get(fault, body))
        return None

    def bucket_page(self, query):
        keys = sorted(path for path in self.server.files if path.startswith(f"/openneuro.org/{query['prefix'][0]}"))
        first, items = int(query.get("continuation-token", [0])[0]), []
        for key in keys[first : first + 4]:
            data = self.server.files[key]
            parts = [hashlib.md5(data[at : at + PART]).digest() for at in range(0, len(data), PART)]
            tag = f"{md5(b''.join(parts))}-{len(parts)}" if len(parts) > 1 else md5(data)
            items.append(f'<Contents><Key>{key[15:]}</Key><ETag>"{tag}"</ETag><Size>{len(data)}</Size></Contents>')
        more = f"<NextContinuationToken>{first + 4}</NextContinuationToken>" * (first + 4 < len(keys))
        return f'<ListBucketResult xmlns="urn:s3">{"".join(items)}{more}</ListBucketResult>'.encode()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    edfs = {name: content(name) for name in (f"Subject{n:02}_{task}.edf" for n in range(3) for task in (1, 2))}
    sums = "".join(f"{hashlib.sha256(data).hexdigest()} {name}\n" for name, data in edfs.items())
    server.files = {f"{EEGMAT}/{name}": data for name, data in (edfs | {"SHA256SUMS.txt": sums.encode()}).items()}
    server.faults, server.requests, server.ranges = {}, [], True
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def fetch(cli, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloader, "BACKOFF_SECONDS", 0)
    return lambda *words: cli("fetch", *words, "--mirror", f"http://127.0.0.1:{server.server_port}")


def saved(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def publish(server, record, files):
    listing = [{"key": name, "size": len(data), "checksum": f"md5:{md5(data)}"} for name, data in files.items()]
    server.files[f"/api/records/{record}"] = json.dumps({"files": listing}).encode()
    server.files |= {f"/api/records/{record}/files/{name}/content": data for name, data in files.items()}


def test_the_size_comes_first_and_only_chosen_subjects_are_fetched_once(fetch, server, tmp_path):
    assert "4 files, 1.2 MB; 1.2 MB to download" in fetch("eegmat", "--subjects", "0, 2", "--dry-run").stdout
    assert not saved(tmp_path)
    assert fetch("eegmat", "--subjects", "0,2").exit_code == 0
    names = [f"Subject{n}_{task}.edf" for n in ("00", "02") for task in (1, 2)]
    assert saved(tmp_path / "data/eegmat") == {name: content(name) for name in names}
    server.requests.clear()
    assert "600.0 kB to download" in fetch("EEGMAT").stdout
    assert [name for name, _ in server.requests] == ["SHA256SUMS.txt", "Subject01_1.edf", "Subject01_2.edf"]


@pytest.mark.parametrize("ranges", [True, False])
def test_an_interrupted_download_is_named_and_resumes(fetch, server, tmp_path, ranges):
    server.faults["Subject00_2.edf"] = ["cut", "dead"]
    result = fetch("eegmat=here", "--subjects", "0")
    assert result.exit_code == 1
    assert "Subject00_2.edf broke off after 65.5 kB" in result.stderr
    assert set(saved(tmp_path / "here")) == {"Subject00_1.edf", "Subject00_2.edf.part"}
    server.requests, server.ranges = [], ranges
    assert fetch("eegmat=here", "--subjects", "0").exit_code == 0
    assert server.requests[1:] == [("Subject00_2.edf", 65536 * ranges)]
    assert saved(tmp_path / "here") == {name: content(name) for name in ("Subject00_1.edf", "Subject00_2.edf")}


def test_a_busy_server_and_broken_connections_are_ridden_out(fetch, server, tmp_path):
    server.faults["Subject00_1.edf"] = ["busy", "cut", "cut"]
    assert fetch("eegmat=here", "--subjects", "0").exit_code == 0
    assert saved(tmp_path / "here")["Subject00_1.edf"] == content("Subject00_1.edf")


def test_a_damaged_download_never_takes_the_name(fetch, server, tmp_path):
    server.faults["Subject00_1.edf"] = ["damaged"]
    assert "Subject00_1.edf arrived damaged" in fetch("eegmat=here").stderr
    assert not saved(tmp_path / "here")
    (tmp_path / "here/Subject00_1.edf.part").write_bytes(b"the start of something else")
    assert fetch("eegmat=here").exit_code == 0
    assert saved(tmp_path / "here")["Subject00_1.edf"] == content("Subject00_1.edf")


def test_a_file_that_differs_is_not_overwritten(fetch, tmp_path):
    (tmp_path / "Subject00_1.edf").write_bytes(mine := content("mine"))
    assert "Subject00_1.edf is not the server's file" in fetch("eegmat=.").stderr
    assert (tmp_path / "Subject00_1.edf").read_bytes() == mine


def test_cog_bci_defaults_to_the_newer_release_and_then_loads(fetch, server, tmp_path):
    files = saved(write_cog_bci(tmp_path / "new", 3, seconds=1, stems=["PVT"], zipped=True))
    publish(server, 7413650, files | {"../outside.txt": b"x"})
    publish(server, 6874129, {"sub-03.zip": b"older"})
    assert fetch("cog-bci", "--subjects", "2-3").exit_code == 0
    assert set(saved(tmp_path / "data")) == {f"cog-bci/{name}" for name in files if name != "sub-01.zip"}
    found = Dataset.named({"use": "cog-bci", "path": "data/cog-bci"}).selected()
    assert [recording.subject for recording in found] == ["sub-02", "sub-03"]
    assert fetch("cog-bci=old", "--release", "1").exit_code == 0
    assert saved(tmp_path / "old") == {"sub-03.zip": b"older"}


def test_ds003838_takes_the_eeg_only_and_checks_files_uploaded_in_parts(fetch, server, tmp_path):
    sizes = {"eeg/{}_task-memory_eeg.set": 250_000, "eeg/{}_task-memory_events.tsv": 9, "ecg/{}_task-rest_ecg.set": 9}
    files = {f"{s}/{name.format(s)}": content(name + s, n) for s in ("sub-036", "sub-038") for name, n in sizes.items()}
    files |= {"participants.tsv": b"x", "sub-037/pupil/sub-037_task-memory_pupil.tsv": b"x"}
    server.files |= {f"/openneuro.org/ds003838/{name}": data for name, data in files.items()}
    server.faults["sub-038_task-memory_eeg.set"] = ["damaged"]
    assert "sub-038_task-memory_eeg.set arrived damaged" in fetch("ds003838=here").stderr
    assert "no EEG of subject 37. The subjects are 36, 38." in fetch("ds003838=here", "--subjects", "36-38").stderr
    assert saved(tmp_path / "here") == {name: data for name, data in files.items() if "eeg" in name or "/" not in name}


def test_stew_is_explained_without_a_request(fetch, server):
    assert "STEW Dataset.zip" in (text := fetch("stew=my data").stdout)
    assert "--dataset 'stew=my data'" in text
    assert not server.requests


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cogbci"], "Did you mean 'cog-bci'?"),
        (["eegmat", "--subjects", "40"], "The subjects are 0-2."),
        (["eegmat", "--subjects", "3-1"], "as in 1-3,7"),
        (["eegmat", "--subjects", "two"], "as in 1-3,7"),
        (["eegmat", "--release", "1"], "It has only one: leave out --release"),
        (["cog-bci"], "404"),
        (["cog-bci", "--release", "1"], "not with the dataset's list of files"),
    ],
)
def test_mistakes_get_a_message(fetch, server, words, message):
    server.files["/api/records/6874129"] = b"<html>Sign in to the guest network</html>"
    result = fetch(*words)
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_full_disk_is_noticed_before_anything_is_fetched(fetch, monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "has room for 1.0 kB, and 1.8 MB is needed" in fetch("eegmat").stderr
    assert not saved(tmp_path)


def test_it_names_itself_and_tries_physionets_own_site_after_the_bucket(fetch, server, tmp_path):
    server.files = {f"/files{path}": data for path, data in server.files.items()}
    assert fetch("eegmat=here", "--subjects", "1").exit_code == 0
    assert set(saved(tmp_path / "here")) == {"Subject01_1.edf", "Subject01_2.edf"}
    assert server.agent.startswith("mindload/")


def test_a_third_partys_dataset_is_fetched_by_what_it_declares(cli, server, tmp_path, monkeypatch):
    files = {"day 1/p1.edf": content("p1"), "day 1/p2.edf": content("p2")}
    server.files = {f"/pilots/{name.replace(' ', '%20')}": data for name, data in files.items()}
    listed = tuple(RemoteFile(name, len(data), md5(data), "md5") for name, data in files.items())

    class Pilots(PublicDataset):
        """Two pilots."""

        name = "pilots"
        download = Download((f"http://127.0.0.1:{server.server_port}/pilots",), listed, 600_000, r".*/p(\d+)\.edf")

        def schemes(self):
            return {}

        def recordings(self):
            return []

    registry = Registry()
    registry.add(Pilots)
    registry.commands = Registry.installed().commands
    monkeypatch.setattr(Registry, "installed", lambda: registry)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert cli("fetch", "pilots=here", "--subjects", "2").exit_code == 0
    assert saved(tmp_path / "here") == {"day 1/p2.edf": content("p2")}


def test_a_missing_dataset_suggests_its_download_with_the_size(cli):
    said = cli("check", "ds003838=absent").output
    assert "`mindload fetch ds003838=" in said
    assert "107.0 GB" in said
