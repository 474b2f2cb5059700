import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import ambulo
from ambulo import InputError
from ambulo.io import fetch

HELLO_HASH = "ce013625030ba8dba906f756967f9e9ca394464a"  # What `git hash-object` gives for "hello" and a line end.


@pytest.fixture
def server(monkeypatch):
    """Serves `server.files` as an archive, and breaks off its first answer halfway."""
    monkeypatch.setattr(fetch, "DAPHNET_FILES", {"S01R01.txt": HELLO_HASH})
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            buffer = io.BytesIO()
            with zipfile.ZipFile(buffer, "w") as archive:
                for name, text in self.server.files.items():
                    archive.writestr(zipfile.ZipInfo(name), text)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            body = buffer.getvalue()[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.server.starts else body[: len(body) // 2])
            self.server.starts.append(start)

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.starts, running.url = [], f"http://127.0.0.1:{running.server_port}/daphnet.zip"
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


def test_a_broken_download_resumes_and_just_known_files_are_written(server, tmp_path):
    server.files = {"release/dataset/S01R01.txt": "hello\n", "../../outside.txt": "x" * 500}
    with pytest.raises(InputError, match="carry on"):
        ambulo.fetch("daphnet", tmp_path / "out", url=server.url)
    assert not (tmp_path / "out").exists()
    ambulo.fetch("daphnet", tmp_path / "out", url=server.url)
    assert server.starts[1] > 300
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == ["CITATION.txt", "S01R01.txt"]


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    server.files, server.starts = {"S01R01.txt": "hullo\n"}, [0]
    pytest.raises(InputError, ambulo.fetch, "daphnet", tmp_path / "out", url=server.url).match("checksum")
    assert not list(tmp_path.iterdir())


def test_the_checksums_are_those_of_the_real_files(data):
    files = list((data / "daphnet/dataset").iterdir())
    assert files and all(fetch._blob_hash(path.read_bytes()) == fetch.DAPHNET_FILES[path.name] for path in files)


def test_a_set_that_needs_an_account_gives_the_steps(cli):
    code, _, message = cli("fetch", "weargait")
    assert code == 2 and "syn52540892" in message
