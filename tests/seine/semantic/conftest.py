from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer import Observer
from indexer.vectors.model import Embedder
from seine.folder import Folder
from seine.indexing.building import IndexRequest, build_index
from tests.support.models import write_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return str(write_model(tmp_path_factory.mktemp("model")))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "data")


@pytest.fixture(scope="session")
def build():
    """Updates a folder's index in this process. Returns the warnings."""

    def update(folder, *sources, rebuild=False, **options):
        warnings, request = [], IndexRequest([folder], list(map(str, sources)), workers=1, **options)
        build_index(request, Observer(warnings.append), threads, rebuild=rebuild)
        return warnings

    with ThreadPoolExecutor(1) as threads:
        yield update


@pytest.fixture
def embedded(monkeypatch):
    """The texts about a topic that have been embedded, which leaves out those that calibrate a model."""
    texts, embed = [], Embedder.passage

    def passage(self, text):
        if (vector := embed(self, text)).any():
            texts.append(text)
        return vector

    monkeypatch.setattr(Embedder, "passage", passage)
    return texts
