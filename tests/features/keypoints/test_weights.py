import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from sk_egoheight.features._keypoints import weights

NAME, CONTENT = weights.DETECTOR, b"stand-in for a network"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A folder served on loopback in place of the real address, with an empty cache."""
    served, requests = tmp_path / "served", []
    served.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(weights, "ADDRESS", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setitem(weights.SHA256, NAME, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(weights.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("EGOHEIGHT_MODELS")
        yield served, requests
        http.shutdown()


def test_a_file_is_fetched_once(server):
    served, requests = server
    (served / NAME).write_bytes(CONTENT)
    assert weights.read_weights(NAME) == weights.read_weights(NAME) == CONTENT
    assert requests == [f"/{NAME}"]


def test_a_download_with_another_checksum_is_not_kept(server, tmp_path):
    (server[0] / NAME).write_bytes(b"something else")
    with pytest.raises(OSError, match="checksum is wrong"):
        weights.read_weights(NAME)
    assert not list((tmp_path / "cache").rglob("*.tflite"))


def test_a_failed_download_says_what_to_put_where(server, tmp_path):
    with pytest.raises(OSError, match="EGOHEIGHT_MODELS") as raised:
        weights.read_weights(NAME)
    for needed in (*weights.SHA256, str(tmp_path / "cache")):
        assert needed in str(raised.value)


def test_the_users_folder_is_read_and_nothing_is_fetched(server, tmp_path, monkeypatch):
    monkeypatch.setenv("EGOHEIGHT_MODELS", str(tmp_path))
    with pytest.raises(OSError, match=r"no such file\. Download"):
        weights.read_weights(NAME)
    (tmp_path / NAME).write_bytes(CONTENT[:5])
    with pytest.raises(OSError, match="damaged"):
        weights.read_weights(NAME)
    (tmp_path / NAME).write_bytes(CONTENT)
    assert weights.read_weights(NAME) == CONTENT
    assert not server[1]
