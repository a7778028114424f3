"""Finding an embedding model: in a folder, or by its name on Hugging Face."""

import os
import re
from pathlib import Path

from indexer.vectors.model import CONFIGS, GRAPHS, TOKENIZER, MissingRuntime
from seine.errors import BadInput, Failure
from seine.terminal import log

#: docs/semantic-search.md says why.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def model_named(given: str, home: Path) -> str:
    """A folder's absolute path, or a name on the hub. A relative path starts at `home`."""
    folder = home / os.path.expanduser(given)
    if given and folder.is_dir():
        return str(folder.resolve())
    if not _HUB_NAME.fullmatch(given) or (home / given).parent.is_dir():  # a slip in a path goes to no hub
        raise BadInput(f"the model {given!r} is no folder, and no name on Hugging Face like {DEFAULT_MODEL}")
    return given


def model_folder(source: str) -> Path:
    """Downloads what the hub's cache lacks."""
    if os.path.isabs(source):
        return Path(source)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise MissingRuntime("search by meaning needs huggingface_hub") from error
    log.info(f"Fetching the model {source} from Hugging Face.")
    try:
        for graph in GRAPHS:
            folder = Path(snapshot_download(source, allow_patterns=[graph, TOKENIZER, *CONFIGS]))
            if (folder / graph).is_file():
                break
    except Exception as error:  # those of its HTTP client have no common class
        reason = str(error).strip().partition("\n")[0].partition(". ")[0][:200]
        raise Failure(
            f"the model {source} could not be fetched ({reason}). Check the name and the network, "
            "or give a folder with --model"
        ) from error
    return folder
