"""What all benchmarks share on the command line: a choice of cases, tables, and the verdict."""

import argparse


def add_cases(parser, known):
    """Positional arguments that choose among `known`, as `options.cases`."""

    def case(name):
        if name not in known:
            raise argparse.ArgumentTypeError(f"there is no case '{name}'")
        return name

    help_ = f"default: all of {', '.join(known)}"
    parser.add_argument("cases", nargs="*", type=case, default=list(known), help=help_)


class Report:
    """Prints Markdown tables row by row, and remembers what has failed."""

    def __init__(self):
        self.failures = []

    def table(self, *columns):
        self.row(*columns)
        print("|---" * len(columns) + "|")

    def row(self, *cells):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def ratio(self, what, ratio, limit):
        """The cell for a ratio. One that is over its limit is bold, and fails the benchmark."""
        if ratio <= limit:
            return f"{ratio:.2f}"
        self.failures.append(f"{what}: {ratio:.2f} is over {limit}")
        return f"**{ratio:.2f}**"

    def finish(self):
        """Prints the verdict, and returns the exit status."""
        print()
        for failure in self.failures:
            print(f"failed: {failure}")
        if not self.failures:
            print("passed")
        return 1 if self.failures else 0
