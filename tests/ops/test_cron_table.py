import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.keepalive import cron
from seine.keepalive.desired_jobs import Purpose

OTHER_LINES = b"MAILTO=me\n\n# caf\xe9 \x0c\r\n5 4 * * * backup --seine % now  \n"


def entry(folder):
    return cron.entry_for(folder, Purpose.KEEPALIVE)


def install(folder):
    return cron.put(folder, Purpose.KEEPALIVE, entry(folder))


def test_other_lines_survive_byte_for_byte(crontab, folder):
    crontab.write_bytes(OTHER_LINES)
    assert install(folder)
    assert not install(folder)
    assert crontab.read_bytes() == OTHER_LINES + entry(folder).encode() + b"\n"
    assert cron.put(folder, Purpose.KEEPALIVE, None)
    assert crontab.read_bytes() == OTHER_LINES


def test_each_change_has_a_second_of_its_own_which_is_how_cron_tells_it(crontab, folder):
    crontab.write_bytes(OTHER_LINES)
    seconds = [int(crontab.stat().st_mtime)]
    for line in (entry(folder), None):
        cron.put(folder, Purpose.KEEPALIVE, line)
        seconds.append(int(crontab.stat().st_mtime))
    assert len(set(seconds)) == 3


def test_removing_nothing_creates_no_table(crontab, folder):
    assert not cron.put(folder, Purpose.KEEPALIVE, None)
    assert not crontab.exists()


def test_folders_that_install_at_once_each_get_their_entry(crontab, tmp_path):
    folders = [Folder(tmp_path / ("a" * length)) for length in range(1, 9)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(install, folders))
    cron.put(folders[0], Purpose.KEEPALIVE, None)
    assert sorted(crontab.read_text().splitlines()) == sorted(map(entry, folders[1:]))


def test_a_link_to_the_folder_names_the_same_entry(crontab, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    install(Folder(tmp_path / "link"))
    assert cron.put(Folder(tmp_path / "real"), Purpose.KEEPALIVE, None)


@pytest.mark.parametrize("percent", ["%", r"\%"], ids=["vixie", "busybox"])
def test_the_shell_gets_the_folders_name_intact(folder, percent):
    command = entry(folder).split(" ", 5)[5]
    assert "%" not in command.replace(r"\%", "")
    words = subprocess.check_output(
        ["sh", "-c", r"printf '%s\n' " + command.replace(r"\%", percent)], text=True
    )
    assert words.splitlines()[-2:] == ["revive", str(folder.root)]


@pytest.mark.parametrize("name", ["two\nlines", "back\\slash", "/".join(["x" * 200] * 5)])
def test_a_path_that_cron_would_mangle_is_refused(tmp_path, name):
    with pytest.raises(BadInput, match="cron"):
        entry(Folder(tmp_path / name))


def test_a_table_that_cannot_be_read_is_not_overwritten(crontab, folder):
    crontab.write_bytes(OTHER_LINES)
    program = crontab.with_name("crontab")
    program.write_text(program.read_text().replace("-l)", '-l) echo "Input/output error" >&2; exit 1;'))
    with pytest.raises(Failure, match="Input/output error"):
        install(folder)
    assert crontab.read_bytes() == OTHER_LINES
