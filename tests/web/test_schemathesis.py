import subprocess
import sys

from seine.web.routes import API
from tests.support.logs import write_pages

# A value that fits the schema may still be a malformed query or no URL, so 400 is a right answer to it.
_LEFT_OUT = "positive_data_acceptance"


def test_generated_requests_get_no_5xx_and_answers_that_fit_the_description(serve, chunks, tmp_path):
    write_pages(tmp_path / "data" / "pages", {"https://fish.test/": "fish"})
    server = serve("--dir", tmp_path / "data", "--chunks", chunks).ready()  # it never starts a crawl
    options = [
        "--exclude-checks",
        _LEFT_OUT,
        "--max-examples",
        "15",
        "--seed",
        "1",
        "--generation-database",
        "none",
    ]
    options += ["--phases", "examples,coverage,fuzzing", "--request-timeout", "120", "--no-color"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.origin}/openapi.json", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(API)}" in done.stdout
