"""The line that installs a missing extra."""

import json
import shlex

import pytest

from seine.extras import install_command

_COMMIT = {"vcs_info": {"vcs": "git", "commit_id": "c0ffee"}}


@pytest.mark.parametrize(
    ("origin", "wanted"),
    [
        ({"url": "file:///srv/seine.whl", "archive_info": {}}, ["seine[sql] @ file:///srv/seine.whl"]),
        ({"url": "file:///srv/seine", "dir_info": {"editable": True}}, ["-e", "file:///srv/seine[sql]"]),
        ({"url": "https://git.test/seine"} | _COMMIT, ["seine[sql] @ git+https://git.test/seine@c0ffee"]),
        ({"url": "file:///srv/seine"} | _COMMIT, ["seine[sql] @ git+file://localhost/srv/seine@c0ffee"]),
    ],
)
def test_the_line_names_the_place_that_seine_came_from(origin, wanted, tmp_path, monkeypatch):
    installed = tmp_path / "seine-0.dist-info"
    installed.mkdir()
    (installed / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert shlex.split(install_command("sql"))[-len(wanted) :] == wanted
