from tests.support.commands import wait_until
from tests.support.searches import SITE, texts


def test_a_running_server_follows_synonyms_and_links_to_other_versions(serve, tmp_path):
    texts(tmp_path / "chunks", **{"1.0/a": "a couch", "latest/a": "a couch"})
    server = serve("--chunks", tmp_path / "chunks", cwd=tmp_path).ready()
    assert server.urls("sofa") == []
    (tmp_path / "seine.toml").write_text('synonyms = ["sofa, couch"]')
    wait_until(lambda: server.urls("sofa") == [f"{SITE}latest/a"])
    assert f'"copies":[{{"url":"{SITE}1.0/a","version":"1.0"}}]' in server.get("/api/search", q="sofa").text
    assert f'<a href="{SITE}1.0/a"' in server.get("/", q="sofa").text

    (tmp_path / "seine.toml").write_text('synonyms = ["sofa"]')
    wait_until(lambda: "synonyms in" in server.log)
    assert server.urls("sofa") == [f"{SITE}latest/a"]
