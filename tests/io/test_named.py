import gzip
import hashlib
import io
import socket
import struct
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from infocut import InputError
from infocut.io import _named, read_samples

DIGITS = np.random.default_rng(0).integers(256, size=(2, 30, 28, 28), dtype=np.uint8)
RECORDS = np.random.default_rng(1).integers(256, size=(6, 5, 1 + 3 * 32 * 32), dtype=np.uint8)


def archive():
    content = io.BytesIO()
    members = {"readme.html": b"<p>", **{f"batch_{i}.bin": each.tobytes() for i, each in enumerate(RECORDS)}}
    with tarfile.open(fileobj=content, mode="w:gz") as packed:
        for name, stored in members.items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(stored)
            packed.addfile(member, io.BytesIO(stored))
    return content.getvalue()


FILES = {
    "mnist": {
        name: gzip.compress(struct.pack(">4I", 0x803, *part.shape) + part.tobytes())
        for name, part in zip(_named.SOURCES["mnist"].files, DIGITS, strict=True)
    },
    "cifar10": {"cifar-10-binary.tar.gz": archive()},
}


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        *_, name, file = self.path.split("/")
        content, fault = FILES[name][file], self.server.fault
        fault = "interrupted" if fault == "flaky" and len(self.server.requests) < 3 else fault
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write({"corrupt": content[::-1], "interrupted": content[:100]}.get(fault, content))

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def host(monkeypatch, tmp_path):
    """A loopback server in place of every official host."""
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.requests, server.fault, server.url = [], None, f"http://127.0.0.1:{server.server_port}"
        sources = {
            name: _named.Source(
                f"{server.url}/official/{name}",
                {file: f"sha256:{hashlib.sha256(content).hexdigest()}" for file, content in files.items()},
            )
            for name, files in FILES.items()
        }
        monkeypatch.setattr(_named, "SOURCES", sources)
        monkeypatch.setattr(_named, "_CIFAR_BATCH", 5)
        monkeypatch.setenv("INFOCUT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("INFOCUT_MIRROR", raising=False)
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_set_is_downloaded_once(host):
    for name in ("mnist", "MNIST"):
        assert np.array_equal(read_samples(name).to_array(), np.concatenate(DIGITS))
    assert len(host.requests) == 2


def test_a_download_that_breaks_off_is_tried_again(host):
    host.fault = "flaky"
    assert np.array_equal(read_samples("mnist").to_array(), np.concatenate(DIGITS))
    assert len(host.requests) == 4


def test_cifar_is_unpacked_from_colour_planes():
    images = read_samples("CIFAR-10", color=True).to_array()
    assert images.shape == (30, 32, 32, 3)
    assert images[7, 2, 3].tolist() == RECORDS[1, 2, 1 + 2 * 32 + 3 :: 1024].tolist()


@pytest.mark.parametrize(
    ("fault", "message"), [("corrupt", "wrong checksum"), ("interrupted", "broke off"), ("missing", "status 404")]
)
def test_a_failed_download_keeps_nothing_and_can_be_repeated(fault, message, host, tmp_path):
    host.fault = fault
    with pytest.raises(InputError, match=message):
        read_samples("mnist")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    host.fault = None
    assert len(read_samples("mnist")) == 60


def test_a_damaged_cache_is_downloaded_again(host, tmp_path):
    read_samples("mnist")
    next((tmp_path / "cache" / "mnist").iterdir()).write_bytes(b"damaged")
    assert np.array_equal(read_samples("mnist").to_array(), np.concatenate(DIGITS))
    assert len(host.requests) == 3


def test_offline_the_error_says_where_the_files_go(run, monkeypatch, tmp_path):
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        monkeypatch.setenv("INFOCUT_MIRROR", f"http://127.0.0.1:{unanswering.getsockname()[1]}")
        for file, content in FILES["mnist"].items():
            status, _, err = run("scan", "mnist")
            assert status == 2
            assert f"as {tmp_path / 'cache' / 'mnist' / file}" in err
            (tmp_path / "cache" / "mnist").mkdir(parents=True, exist_ok=True)
            (tmp_path / "cache" / "mnist" / file).write_bytes(content)
        assert run("scan", "mnist", "--crop", "3x3")[0] == 0


def test_a_mirror(host, monkeypatch):
    monkeypatch.setenv("INFOCUT_MIRROR", f"{host.url}/mirror/")
    read_samples("cifar10")
    assert host.requests == ["/mirror/cifar10/cifar-10-binary.tar.gz"]


def test_a_local_folder_is_checked_too(host, monkeypatch, tmp_path):
    monkeypatch.setenv("INFOCUT_MIRROR", str(tmp_path))
    with pytest.raises(InputError, match="folder without cifar10"):
        read_samples("cifar10")
    (tmp_path / "cifar-10-binary.tar.gz").write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        read_samples("cifar10")
    (tmp_path / "cifar-10-binary.tar.gz").write_bytes(FILES["cifar10"]["cifar-10-binary.tar.gz"])
    assert read_samples("cifar10").to_array().shape == (30, 32, 32)
    assert not host.requests
