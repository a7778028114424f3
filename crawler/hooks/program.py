"""The program that runs a hooks file. Its argument is a descriptor for the stack of a hang or a crash.

It reads pickles: the file, and then pairs of a hook's name and the arguments to call it with. It writes
a line of JSON for the file, with the hooks that it has, and one for each call. A string is an error.
"""

import faulthandler
import json
import math
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawler.hooks.loading import BadHooks, described, load_hooks, place_in
from crawler.parent_death import dying_with_parent

#: It makes the program write its stack and die. No Python code runs for that, so it works in any hang.
REPORT_AND_DIE = signal.SIGUSR1


def _answer(name: str, hook: Callable[[Any], Any], argument: Any, path: Path) -> bool | float | str:
    try:
        value = hook(argument)
        if name != "priority":
            return bool(value)
        if value is None or (hasattr(value, "__float__") and math.isfinite(value)):
            return float(value or 0) or 0  # the log takes a ninth of the room for an integer
        line = getattr(getattr(hook, "__code__", None), "co_firstlineno", None)
        return f"{place_in(path, line)}: it gave {value!a:.100}, which is not a finite number"
    except BaseException as error:  # `sys.exit` too
        return described(error, path)


def main() -> None:
    dying_with_parent(signal.SIGKILL)()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(stack := int(sys.argv.pop()), all_threads=False)
    faulthandler.register(REPORT_AND_DIE, stack, all_threads=False, chain=True)
    # The hooks may print, or ask for input.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with suppress(EOFError, BrokenPipeError):
        path, source, imports_beside = pickle.load(questions)
        if imports_beside:
            sys.path.append(str(path.parent))  # last, so that a neighbour takes the place of none of ours
        try:
            hooks = load_hooks(path, source)
        except BadHooks as error:
            print(json.dumps(str(error)), file=answers)
            return
        if keep := hooks.get("keep"):
            from checkpoint.parsed.page import ParsedPage

            hooks["keep"] = lambda page: keep(ParsedPage(page))
        print(json.dumps(list(hooks)), file=answers)
        while True:
            name, arguments = pickle.load(questions)
            for argument in arguments:
                answers.write(json.dumps(_answer(name, hooks[name], argument, path)) + "\n")


if __name__ == "__main__":
    main()
    os._exit(0)  # the file may have started threads
