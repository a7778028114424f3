"""Keeping an index's vectors: the settings, getting the model, and embedding in turns with other indexers."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indexer import CorruptIndexError, IndexFailure, Observer, open_index
from indexer.codec.container import SectionFile
from indexer.vectors.model import pack_model, require_runtime
from indexer.vectors.writer import VectorWriter, sweep_vectors
from seine.errors import BadInput, Failure
from seine.extras import with_remedy
from seine.folder import Folder
from seine.indexing.model_source import DEFAULT_MODEL, model_folder, model_named
from seine.settings import Settings, remember

_TURN_S = 1.0  # with the folder locked
_BETWEEN_TURNS_S = 0.005  # in which an indexer that waits gets the lock
# A server opens its index again at each commit, so they grow further apart.
_FIRST_COMMIT_S, _LAST_COMMIT_S = 2.0, 60.0
_RETRY_S = 300.0

_Lock = Callable[[], AbstractContextManager[None]]


@dataclass(frozen=True)
class VectorUpdate:
    model: str
    passages: int
    missing: int
    embedded: int  # since none was last missing


class Embedding:
    def __init__(
        self, home: Folder, chunks: Path, semantic: bool | None, model: str | None, observer: Observer
    ) -> None:
        """`semantic` and `model` are flags. They are remembered once they have taken effect."""
        self._home, self._chunks, self._observer = home, chunks, observer
        self._flag, self._model_flag = True if model is not None else semantic, model
        self._writer = VectorWriter(chunks, observer.problem, observer.progress)
        self._is_asked, self._checked_model = False, ""
        self._setting: str | None = None
        self._embedded, self._retry_at = 0, 0.0
        self._commit_at, self._commit_every_s = 0.0, _FIRST_COMMIT_S

    def follow_index(self, settings: Settings) -> None:
        """Call it after each update, with the folder locked."""
        wanted = settings.semantic if self._flag is None else self._flag
        self._is_asked, self._setting = bool(wanted), settings.semantic_model
        if wanted is False:
            sweep_vectors(self._chunks, None)
        if self._flag is False:
            remember(self._home, semantic=None)
            self._flag = None
        self._writer.catch_up()

    def run(self, locked: _Lock, seconds: float, threads: int, patient: bool) -> VectorUpdate | None:
        """Only a flag that cannot be obeyed is an error. Any other problem is reported."""
        if time.monotonic() < self._retry_at:
            return None
        try:
            self._get_model(locked)
            return self._embed(locked, time.monotonic() + seconds, threads)
        except (IndexFailure, Failure, BadInput) as problem:
            line = f"search by words is ready, but embedding has stopped, because {with_remedy(problem)}"
            if self._flag and not patient:
                raise (BadInput if problem.exit_code == BadInput.exit_code else Failure)(line) from problem
            self._observer.problem(line)
            self._retry_at = time.monotonic() + _RETRY_S
            return None

    def _get_model(self, locked: _Lock) -> None:
        """The index has a copy of its model, so this fetches one only if it is another, or is damaged."""
        if not self._is_asked:
            return
        held = self._writer.manifest
        if self._model_flag is not None:
            source = model_named(self._model_flag, Path())
        elif self._setting and not (held and held.source == self._setting):
            source = model_named(self._setting, self._home.root)
        else:
            source = (held and held.source) or DEFAULT_MODEL
        is_new = not held or held.source != source or (self._model_flag and Path(source).is_absolute())
        if is_new or not self._has_sound_model():
            require_runtime()  # before any download
            packed = pack_model(model_folder(source))
            with locked():
                self._writer.install(packed, source)
            if source == DEFAULT_MODEL and not self._is_mostly_english():
                self._observer.problem(f"{source} knows only English: name a multilingual one with --model")
        if self._flag:
            with locked():
                named = {} if self._model_flag is None else {"semantic_model": source}
                remember(self._home, semantic=True, **named)
            self._flag, self._model_flag, self._setting = None, None, source

    def _is_mostly_english(self) -> bool:
        index = open_index([self._chunks])
        tags, numbers = index.languages
        is_foreign = np.array([tag.partition("-")[0] not in ("", "en") for tag in tags], np.bool_)
        return 2 * int(is_foreign[numbers[index.live]].sum()) <= index.pages

    def _has_sound_model(self) -> bool:
        name = self._writer.manifest.model if self._writer.manifest else ""
        if name != self._checked_model:
            try:
                SectionFile.open(self._chunks / name)
            except CorruptIndexError:
                return False
            self._checked_model = name
        return True

    def _embed(self, locked: _Lock, until: float, threads: int) -> VectorUpdate | None:
        writer = self._writer
        while writer.missing and time.monotonic() < until:
            self._observer.progress("Embedding passages", writer.passages - writer.missing, writer.passages)
            with locked():
                self._embedded += (embedded := writer.embed(_TURN_S, threads))
                if not writer.missing or time.monotonic() >= self._commit_at:
                    writer.commit()
                    self._commit_at = time.monotonic() + self._commit_every_s
                    self._commit_every_s = min(2 * self._commit_every_s, _LAST_COMMIT_S)
            if not embedded:
                break
            time.sleep(_BETWEEN_TURNS_S)
        if not writer.manifest:
            return None
        update = VectorUpdate(writer.manifest.source, writer.passages, writer.missing, self._embedded)
        self._embedded *= bool(writer.missing)
        return update
