"""Print the scorecard as Markdown: `python -m benchmarks.scorecard [SECTION ...]`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.scorecard import loops, simulated, stress, tuning
from benchmarks.scorecard.results import Results

SECTIONS: dict[str, Callable[[Results], Iterator[str]]] = {
    **{group: partial(loops.report, group=group) for group in loops.GROUPS},
    "lds": simulated.report_lds,
    "datacenter": simulated.report_datacenter,
    "context": simulated.report_context,
    **{study: partial(stress.report, study=study) for study in stress.STUDIES},
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--jobs", type=int, default=1, help="processes to run at once")
    parser.add_argument("--keep", type=Path, help="keep results here, and reuse those found here")
    parser.add_argument("--retune", action="store_true", help="first tune the family's loops anew")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {unknown.pop()!r}")
    if arguments.retune:
        tuning.rebuild_cache()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for section in arguments.sections or SECTIONS:
            for text in SECTIONS[section](Results(folder, arguments.jobs)):
                print(text, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
