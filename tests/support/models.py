"""A tiny embedding model in ONNX: a word's vector is that of its topic. The protobuf is written by hand."""

import json

import numpy as np

TOPICS = [
    "car automobile vehicle engine motor tyres",
    "dog puppy hound kennel barks",
    "bread loaf dough oven baker",
    "sea ocean tide waves sailor",
    "money cash payment invoice refund",
    "doctor physician nurse clinic",
]
_FLOAT, _INT64 = 1, 7


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Each field is its number and a value: an integer, a string or a message."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += _varint(number << 3) + _varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += _varint(number << 3 | 2) + _varint(len(value)) + value
    return data


def _value(name, kind, *dimensions):
    shape = _message(*((1, _message((2, each))) for each in dimensions))
    return _message((1, name), (2, _message((1, _message((1, kind), (2, shape))))))


def write_model(folder, topics=TOPICS, shared=0.0):
    """Other words have no direction. `shared` is added to every word, as models such as E5 do."""
    words = {word: number for number, topic in enumerate(topics) for word in topic.split()}
    table = np.zeros((len(words) + 1, len(topics) + 1), "<f4")
    table[np.arange(1, len(table)), list(words.values())] = 1
    table[:, -1] = shared
    weights = _message((1, len(table)), (1, table.shape[1]), (2, _FLOAT), (8, "table"), (9, table.tobytes()))
    graph = _message(
        (1, _message((1, "table"), (1, "input_ids"), (2, "last_hidden_state"), (4, "Gather"))),
        (2, "topics"),
        (5, weights),
        (11, _value("input_ids", _INT64, "batch", "tokens")),
        (12, _value("last_hidden_state", _FLOAT, "batch", "tokens", "size")),
    )
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(["other", *words])},
            "unk_token": "other",
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(_message((1, 8), (7, graph), (8, _message((2, 13)))))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
