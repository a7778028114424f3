"""`/api/read` on local files. tests/seine/reading has the rest."""


def test_a_local_file_is_read_by_its_address_here_and_its_real_path_stays_private(library, files):
    [hit] = library.get("/api/search", q="holds").json["hits"]
    piece = library.get("/api/read", url=hit["link"])
    assert (piece.json["url"], piece.json["markdown"]) == (hit["url"], "# Bowline\n\nA bowline holds.\n")
    assert str(files) not in piece.text
    assert library.get("/api/read", url=(files / "manual" / "ropes.txt").as_uri()).status == 404
    assert library.get("/api/read", url="/documents/manual/keys.pem").status == 404
