import functools
import http.server
import threading

import pytest

from tests.local import small_course


@pytest.fixture
def folder(tmp_path):
    """student.zip, unpacked under a name that trips up careless path handling."""
    return small_course.unpack("student.zip", tmp_path / "Über [week 1]") / "small"


@pytest.fixture
def url():
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=small_course.built().folder
    )
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/student.zip"
        server.shutdown()
