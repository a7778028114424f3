"""Loading a hooks file, and checking that it defines what its author meant to."""

import ast
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from types import ModuleType
from typing import Any

#: The hooks, each with its one parameter.
HOOKS = {"follow": "url", "priority": "url", "keep": "page"}

_MODULE = "seine_hooks"
_MAX_ERROR_CHARS = 300
_FILLER = re.compile(r"^(?:get|should|on|url|link|page)|(?:url|link|page|hook)s?$|_")  # around a hook's name
_ROUGHLY_ALIKE, _ONE_LETTER_OFF = 0.75, 0.85  # ratios of `SequenceMatcher`


class BadHooks(Exception):
    """The message is for the file's author."""


def place_in(path: Path, line: int | None) -> str:
    return f"{path.name}, line {line}" if line else path.name


def described(error: BaseException, path: Path) -> str:
    """An exception, with the innermost line of the file that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
    text = traceback.format_exception_only(error)[-1]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        lines.append(error.lineno or 0)
    shown = "".join(filter(str.isprintable, " ".join(text[: 10 * _MAX_ERROR_CHARS].split())))
    return f"{place_in(path, lines[-1] if lines else None)}: {shown[:_MAX_ERROR_CHARS]}"


def load_hooks(path: Path, source: bytes) -> dict[str, Callable[[Any], Any]]:
    """Run the source as a module, whatever the file holds by now. Raises `BadHooks`."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    try:
        tree = ast.parse(source, path)
        exec(compile(tree, path, "exec"), vars(module))
    except BaseException as error:  # `sys.exit` too
        raise BadHooks(described(error, path)) from None
    hooks = {name: vars(module)[name] for name in HOOKS if name in vars(module)}
    _refuse_misspelt(tree, path, [name for name in HOOKS if name not in hooks])
    if not hooks:
        raise BadHooks(f"{path.name} defines none of follow(url), priority(url) and keep(page)")
    for name, function in hooks.items():
        if not _is_plain_function(function):
            raise BadHooks(
                f"{path.name}: {name} must be a plain function, as in `def {name}({HOOKS[name]}):`"
            )
    return hooks


def _refuse_misspelt(tree: ast.Module, path: Path, missing: list[str]) -> None:
    """A function that looks like a missing hook, and that nothing in the file uses, would never run."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or node.name in {*used, *HOOKS}:
            continue
        if meant := next((hook for hook in missing if _looks_like(node, hook)), None):
            raise BadHooks(
                f"{place_in(path, node.lineno)}: {node.name}() is no hook; did you mean {meant}()? "
                f"If not, name it _{node.name}"
            )


def _looks_like(function: ast.FunctionDef | ast.AsyncFunctionDef, hook: str) -> bool:
    """As `folow(link)`, `prioritize(url)` and `should_keep(page)` do, unlike `keep_alive` or `flow(text)`."""
    parameters = [each.arg for each in function.args.args]
    if function.name.startswith("_") or function.decorator_list or len(parameters) != 1:
        return False
    stem = _FILLER.sub("", function.name.lower())
    least = _ROUGHLY_ALIKE if parameters == [HOOKS[hook]] else _ONE_LETTER_OFF
    return SequenceMatcher(None, stem, hook).ratio() >= least


def _is_plain_function(function: Any) -> bool:
    """A coroutine or a generator would count as true, whatever it was to say."""
    is_lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # a built-in without a signature
        pass
    return not any(test(function) for test in is_lazy)
