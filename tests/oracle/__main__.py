"""Compare the reports on generated programs with their truth: python -m tests.oracle keras --seeds 0:500"""

import logging
import sys
import time
from argparse import ArgumentParser
from collections import Counter

from tests.oracle.failures import account_of
from tests.oracle.shrinking import shrunk
from tests.oracle.training import trials as training
from tests.oracle.trials import BUILDERS, examine, trial


def seed_range(text):
    start, _, stop = text.partition(":")
    return range(int(start), int(stop or int(start) + 1))


def reduced(builder, seed, failures):
    """Those of the smallest program that fails the first one's check."""
    if builder in training.BUILDERS:
        return training.reduced(builder, failures)

    def alike(program):
        return [
            failure for failure in examine(builder, program, seed)[0] if failure.check == failures[0].check
        ]

    return alike(shrunk(failures[0].program, alike)) or failures


def main():
    parser = ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("builders", nargs="+", choices=[*BUILDERS, *training.BUILDERS])
    parser.add_argument("--seeds", type=seed_range, default=range(100), metavar="START[:STOP]")
    parser.add_argument(
        "--shrink", action="store_true", help="reduce each failing program, which takes a while"
    )
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # the frameworks' advice
    failed = Counter()
    for builder in args.builders:
        started, checks = time.process_time(), Counter()
        for seed in args.seeds:
            if failures := trial(builder, seed):
                failed[builder] += 1
                checks.update({failure.check for failure in failures})
                print(
                    account_of(builder, seed, reduced(builder, seed, failures) if args.shrink else failures)
                )
        seconds = time.process_time() - started
        tally = (
            f"{builder}: {failed[builder]} of {len(args.seeds)} programs fail, in {seconds:.0f} CPU seconds"
        )
        print(tally, *(f"{check}: {number}" for check, number in checks.most_common()), sep="; ", flush=True)
    return bool(failed.total())


if __name__ == "__main__":
    sys.exit(main())
