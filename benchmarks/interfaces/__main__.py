"""`python -m benchmarks.interfaces [PART ...]`: fetch the inputs, and measure with no network."""

from benchmarks import interfaces
from benchmarks.chaos.sandbox import enter_sandbox
from benchmarks.figures import Figure, arguments, report
from benchmarks.interfaces import documents, sites, vectors

# Each has `INPUTS`, the small one first, whose functions fetch a folder, and `measure`, which takes one.
_PARTS = {"sites": sites, "documents": documents, "vectors": vectors}


def main() -> None:
    parser = arguments(interfaces.__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(_PARTS))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(_PARTS):
        parser.error(f"no part is called {min(unknown)}")
    inputs = [
        (_PARTS[part].measure, name, fetch())
        for part in options.parts or _PARTS
        for name, fetch in list(_PARTS[part].INPUTS.items())[: 1 if options.quick else None]
    ]
    enter_sandbox()  # the pages name other sites
    for measure, name, folder in inputs:
        for work, figure in measure(folder):
            report(Figure(f"{work}, {name}", figure))


if __name__ == "__main__":
    main()
