import errno
import os
import stat

import pytest

from checkpoint.atomic import atomic_write
from seine.folder import replace_file


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_draft_that_a_kill_left_is_replaced(tmp_path):
    (draft := tmp_path / "draft").write_bytes(b"longer than the new")
    with atomic_write(path := tmp_path / "file", draft, mode=0o600) as file:
        file.write(b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(("durable", "expected"), [(True, [("file", False), ("folder", True)]), (False, [])])
def test_the_file_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch, durable, expected):
    path, synced = tmp_path / "file", []

    def fsync(descriptor):
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        synced.append(("folder" if is_folder else "file", path.exists()))
        if is_folder:
            raise OSError(errno.EINVAL, "this file system syncs no folders")

    monkeypatch.setattr(os, "fsync", fsync)
    replace_file(path, "new", durable=durable)
    assert synced == expected


def test_a_replaced_file_keeps_its_link_and_stays_private(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    replace_file(link, "new")
    assert link.is_symlink() and target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
