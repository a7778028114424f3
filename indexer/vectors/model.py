"""Sentence embedding on ONNX Runtime, and the file in which an index keeps its model.

With the model inside the index, a search downloads nothing, and a copy of the index works anywhere.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from indexer.codec.container import SectionFile, pack_sections
from indexer.errors import IndexInputError
from indexer.kernels.arrays import Array

SUFFIX = ".model"
#: Where a model's folder may have its graph, best first.
GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
#: What sentence-transformers says of a model's use. Each is optional.
CONFIGS = ("1_Pooling/config.json", "config_sentence_transformers.json", "config.json")
MAX_FILE_BYTES = 2_000_000_000  # protobuf's limit
_MAX_TOKENS = 512
_MAX_QUERY_TOKENS = 128
_UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Whisk two eggs with sugar and butter.",
    "how to reset a forgotten password",
    "Interest rates rose again last quarter.",
    "symptoms of iron deficiency",
    "The violin concerto has three movements.",
)
_MAX_BASELINE = 0.97  # above it, the model does not know these words


class MissingRuntime(IndexInputError):
    """onnxruntime, tokenizers or the hub's client is not installed."""

    exit_code = 1


def require_runtime() -> None:
    for module in ("onnxruntime", "tokenizers"):
        if not find_spec(module):
            raise MissingRuntime(f"search by meaning needs {module}")


@contextmanager
def _refusing(what: object) -> Iterator[None]:
    """Both libraries raise classes of their own, which derive from `Exception` alone."""
    try:
        yield
    except ImportError as error:
        raise MissingRuntime(f"search by meaning needs {error.name or 'its extra'}") from error
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:300]
        raise IndexInputError(f"{what} cannot be used as an embedding model: {reason}") from error


def _settings_in(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def pack_model(folder: Path) -> bytes:
    """A model's files as one. The same files give the same bytes, wherever they lie."""
    graph = next((folder / name for name in GRAPHS if (folder / name).is_file()), None)
    if not graph or not (folder / TOKENIZER).is_file():
        raise IndexInputError(
            f"{folder} is no ONNX model: it needs {TOKENIZER}, and {' or '.join(GRAPHS[2:])}"
        )
    with _refusing(folder):
        files = {"graph": graph, "tokenizer": folder / TOKENIZER}
        if any(path.stat().st_size > MAX_FILE_BYTES for path in files.values()):
            raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        pooling, usage, config = (_settings_in(folder / name) for name in CONFIGS)
        prompts, pools = usage.get("prompts") or {}, {"cls": "cls_token", "lasttoken": "lasttoken"}
        chosen = (name for name, flag in pools.items() if pooling.get(f"pooling_mode_{flag}"))
        return pack_sections(
            {name: np.fromfile(path, np.uint8) for name, path in files.items()},
            mapped=tuple(files),
            pooling=pooling.get("pooling_mode") or next(chosen, "mean"),
            query_prompt=prompts.get("query") or "",
            passage_prompt=prompts.get("document") or prompts.get("passage") or "",
            max_tokens=min(_MAX_TOKENS, config.get("max_position_embeddings", _MAX_TOKENS)),
        )


class Embedder:
    """Any number of threads may embed at once, each on one core. Raises `IndexInputError`."""

    def __init__(self, file: SectionFile, name: object) -> None:
        self._notes, self._name = file.notes, name
        # Its builds report to Microsoft, unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        with _refusing(name):
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = options.inter_op_num_threads = 1
            options.log_severity_level = 4  # errors are raised as well
            self._session = onnxruntime.InferenceSession(
                file["graph"].tobytes(), options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [(each.name, each.type) for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self._tokenizer = Tokenizer.from_str(file["tokenizer"].tobytes().decode()).compile()
            self._unknown = set(map(self._tokenizer.token_to_id, ("[UNK]", "<unk>")))
            self._for_passages = Truncation(max_length=self._notes["max_tokens"])
            self._for_queries = Truncation(max_length=min(_MAX_QUERY_TOKENS, self._notes["max_tokens"]))
        self.dimensions = len(self.query(_UNRELATED[0]))

    def passage(self, text: str) -> Array:
        return self._embed(self._notes["passage_prompt"] + text, self._for_passages)

    def query(self, text: str) -> Array:
        return self._embed(self._notes["query_prompt"] + text, self._for_queries)

    def pieces(self, word: str) -> int:
        """Into how many tokens the model breaks a word; 0 if it cannot spell it."""
        ids = self._ids(word, add_special_tokens=False, truncation=self._for_queries)
        return len(ids) if self._unknown.isdisjoint(ids) else 0

    def baseline(self) -> float:
        """The usual cosine of unrelated texts: near 0 for some models, and 0.7 for others."""
        queries, passages = (np.array(list(map(embed, _UNRELATED))) for embed in (self.query, self.passage))
        mean = float((queries @ passages.T)[~np.eye(len(queries), dtype=np.bool_)].mean())
        return round(mean, 2) if 0 < mean <= _MAX_BASELINE else 0.0

    def _ids(self, text: str, **options: Any) -> list[int]:
        return self._tokenizer.encode(text.encode(errors="replace").decode(), padding=None, **options).ids

    def _embed(self, text: str, truncation: Any) -> Array:
        """A unit vector. One text at a time: in a batch, a quantised model lets each sway the others."""
        with _refusing(self._name):
            ids = np.array([self._ids(text, truncation=truncation) or [0]])
            known = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.arange(ids.size)[None],
            }
            feed = {
                name: known[name].astype(np.int32 if "int32" in kind else np.int64)
                for name, kind in self._inputs
                if name in known
            }
            states = self._session.run([self._output], feed)[0][0].astype(np.float32)
            if states.ndim == 2:
                row = {"cls": 0, "lasttoken": -1}.get(self._notes["pooling"])
                states = states.mean(axis=0) if row is None else states[row]
            if states.ndim != 1 or len(states) < 2:
                raise ValueError("its output is no vector")
        vector: Array = np.nan_to_num(states, posinf=0, neginf=0)
        return vector / (float(np.linalg.norm(vector)) or 1.0)


@lru_cache(1)
def open_model(path: Path) -> Embedder:
    """A file's name comes from its contents, so a server keeps the model through updates of its index."""
    return Embedder(SectionFile.open(path), path)
