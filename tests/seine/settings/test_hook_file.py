"""Which hooks files are run, and which are refused before a crawl starts."""

import shutil
from pathlib import Path

import pytest

from crawler.hooks.loading import BadHooks, load_hooks
from seine import api
from seine.crawling.starting import prepare
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import hook_file
from tests.support.commands import wait_until
from tests.support.sites import links

SEED = "http://127.0.0.1:9/"  # `prepare` asks for nothing
NOTE_OF = hook_file._note_of
TELLTALE = "import pathlib; pathlib.Path(__file__).with_name('ran').touch()\ndef keep(page): return True\n"


@pytest.fixture(autouse=True)
def as_a_new_process(tmp_path, monkeypatch):
    """Notes go to a home of the test's own. Calling it forgets the flags that were given so far."""
    monkeypatch.setattr(hook_file, "_note_of", lambda folder: tmp_path / "home" / NOTE_OF(folder).name)

    def forget():
        hook_file._named.clear()
        hook_file._checked.cache_clear()
        for each in tmp_path.rglob("ran"):
            each.unlink()

    return forget


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def keep(page)\n    pass", "rules.py, line 1: SyntaxError"),
        ("\nimport no_such_module", "rules.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit", "line 1: SystemExit"),
        ("def keep(page): pass\ndef folow(url): pass", r"line 2: folow\(\) is no hook; did you mean follow"),
        ("def keep(page): pass\ndef get_Priority(url): pass", "did you mean priority"),
        ("def keep(page): pass\ndef prioritize(url): pass", "did you mean priority"),
        ("def follow(url): pass\ndef should_keep_page(p): pass", "did you mean keep"),
        ("def helper(): pass", "defines none of"),
        ("def follow(url, depth): pass", r"as in `def follow\(url\):`"),
        ("async def keep(page): pass", "plain function"),
        ("priority = 3", "plain function"),
    ],
)
def test_a_file_that_cannot_work_is_refused_with_its_line(source, message):
    with pytest.raises(BadHooks, match=message):
        load_hooks(Path("rules.py"), source.encode())


def test_a_helper_may_be_named_like_a_hook():
    source = b"def follow_rules(url): pass\ndef keep(page): return follow_rules(page.url)"
    assert list(load_hooks(Path("rules.py"), source)) == ["keep"]


@pytest.mark.parametrize(
    "unused", ["keep_alive(page)", "housekeeping()", "flow(text)", "follower_count(page)", "_folow(url)"]
)
def test_an_unused_helper_that_only_shares_letters_with_a_hook_is_let_be(unused):
    source = f"def {unused}: pass\ndef priority(url): pass"
    assert list(load_hooks(Path("rules.py"), source.encode())) == ["priority"]


def test_a_bad_file_leaves_no_crawl_folder(tmp_path):
    (path := tmp_path / "rules.py").write_text(f"import seine\nseine.crawl({SEED!r}, 'x', hooks=__file__)")
    with pytest.raises(BadInput, match=r"line 2: .*__main__"):
        prepare(Folder(tmp_path / "data"), [SEED], {"hooks": path})
    with pytest.raises(BadInput, match="takes the path of a Python file"):
        prepare(Folder(tmp_path / "data"), [SEED], {"hooks": len})
    with pytest.raises(BadInput, match="no Python file"):
        prepare(Folder(tmp_path / "data"), [SEED], {"hooks": tmp_path})
    assert not (tmp_path / "data").exists()


def test_a_named_file_is_remembered_for_its_folder_alone(tmp_path, as_a_new_process):
    (path := tmp_path / "rules.py").write_text(TELLTALE)
    prepare(folder := Folder(tmp_path / "data"), [SEED], {"hooks": path})
    as_a_new_process()
    copy = Folder(shutil.copytree(folder.root, tmp_path / "copy"))
    with pytest.raises(BadInput, match="you have not named"):
        prepare(copy, [], {})
    assert prepare(copy, [], {"hooks": "none"}).hooks is None and not (tmp_path / "ran").exists()
    path.write_text(TELLTALE + "# edited")
    assert prepare(folder, [], {}).hooks == path and (tmp_path / "ran").exists()


@pytest.mark.parametrize("way", ["seine.toml", ".env", "variable"])
def test_no_setting_but_the_flag_makes_a_file_run(tmp_path, monkeypatch, way):
    (root := tmp_path / "data").mkdir()
    (root / "rules.py").write_text(TELLTALE)
    if way == "variable":
        monkeypatch.setenv("SEINE_HOOKS", "rules.py")
    else:
        (root / way).write_text("SEINE_HOOKS=rules.py" if way == ".env" else 'hooks = "rules.py"')
    with pytest.raises(BadInput, match="you have not named"):
        api.crawl(SEED, root)
    assert not (root / "ran").exists()


def test_a_file_in_the_crawl_folder_neither_stands_in_for_the_named_one_nor_may_change(
    tmp_path, monkeypatch, as_a_new_process
):
    monkeypatch.chdir(tmp_path)
    (folder := Folder(tmp_path / "data")).create()
    (inside := folder.root / "rules.py").write_text(TELLTALE)
    (tmp_path / "rules.py").write_text(TELLTALE)
    prepare(folder, [SEED], {"hooks": "rules.py"})
    assert not (folder.root / "ran").exists()
    prepare(folder, [], {"hooks": inside})
    as_a_new_process()
    inside.write_text(TELLTALE + "# from someone else")
    with pytest.raises(BadInput, match="as they are now"):
        prepare(folder, [], {})
    assert not (folder.root / "ran").exists()


def test_instances_share_only_the_hash_and_need_the_same_file(tmp_path, new_site, new_crawl, new_redis):
    sites = [new_site({"/": links("/a", "/walrus"), "*": "<p>a"}, f"127.0.0.{n}") for n in range(1, 7)]
    redis, first, second = new_redis(), new_crawl(), new_crawl()

    def flags(number, source):
        (instance := tmp_path / f"{number}.txt").write_text(f"numInstances=2\ninstanceId={number}")
        (path := tmp_path / f"rules{number}.py").write_text(source)
        return "--redis", redis.url, "--instance-file", instance, "--hooks", path

    source = "def follow(url): return 'walrus' not in url"
    first.start(*(site.url() for site in sites), *flags(0, source))
    wait_until(lambda: first.status["worker_pids"])
    assert "--hooks is sha256:" in second.run(*flags(1, source + "#"), expect=2)
    second.run(*flags(1, source))
    first.finish()
    for each in (first, second):
        NOTE_OF(each.folder).unlink()  # these commands wrote to the real home
    assert all(sorted(site.asked) == ["/", "/a"] for site in sites)
    shared = (second.folder.pages / "control.events").read_bytes()
    assert b"sha256:" in shared and b"walrus" not in shared and b"rules" not in shared


def test_a_file_that_is_too_large_is_refused_for_its_size(tmp_path):
    (tmp_path / "rules.py").write_bytes(b"#" * 10_000_001)
    with pytest.raises(BadInput, match=r"rules\.py is over 10 MB"):
        prepare(Folder(tmp_path / "crawl"), [SEED], {"hooks": tmp_path / "rules.py"})
