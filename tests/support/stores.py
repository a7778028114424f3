"""An S3-compatible server on loopback, which counts requests and can be made to misbehave."""

import logging
import secrets
import threading
from contextlib import contextmanager

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Client, Response
from werkzeug.serving import make_server

KEY, SECRET = "TESTKEYID", "test-secret-that-must-stay-secret"
_MESSAGES = {"AccessDenied": "Access Denied", "InternalError": "We encountered an internal error."}


class S3Server:
    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.requests = []  # (method, path)
        self.refuse = lambda method, path: False
        self.garble = False
        self.errors = []  # (status, code) to answer the next requests with
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.server.server_port}"
        # The last one keeps the client from ever asking a cloud's metadata address for keys.
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _answer(self, request, start):
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        self.requests.append((method, path))
        if self.errors or self.refuse(method, path):
            status, code = self.errors.pop() if self.errors else (403, "AccessDenied")
            error = f"<Error><Code>{code}</Code><Message>{_MESSAGES[code]}</Message></Error>"
            return Response(error, status, content_type="application/xml")(request, start)
        response = Response.from_app(self._moto, request)
        if self.garble and method == "GET" and path.endswith(".bodies"):
            # As a server without checksums would.
            response.headers.remove("x-amz-checksum-crc32")
            response.data = response.data[::-1]
        return response(request, start)

    def put(self, url):
        """Make an empty object, far faster than a client can."""
        assert Client(self._moto).put(url.replace("s3:/", self.endpoint)).status_code == 200

    def new_store(self):
        """The URL of a prefix in a new bucket."""
        bucket = f"bucket-{secrets.token_hex(4)}"
        assert Client(self._moto).put(f"{self.endpoint}/{bucket}").status_code == 200
        return f"s3://{bucket}/crawl"


@contextmanager
def serve_s3():
    s3 = S3Server()
    threading.Thread(target=s3.server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield s3
    finally:
        s3.server.shutdown()
        s3.server.server_close()


def s3_fixture(monkeypatch, tmp_path):
    """For `pytest.fixture`: a server, with this process and its children pointed at it alone."""
    for name in ("AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    with serve_s3() as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server
