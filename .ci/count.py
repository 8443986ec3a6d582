"""Adds up the test cases of CI's stages, each given as EXIT_STATUS:MESON_TEST_LOG."""
import json
import re
import sys
from pathlib import Path


def count_cases(output: str) -> tuple[int, int]:
    """The passed and failed cases in the output of Check or pytest."""
    check = re.search(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)", output)
    if check:
        total, failures, errors = map(int, check.groups())
        return total - failures - errors, failures + errors
    last_line = output.rstrip().rpartition("\n")[2]
    counts = re.findall(r"(\d+) (passed|failed|error|skipped)", last_line)
    if not counts:
        return 1, 0
    return (sum(int(count) for count, word in counts if word == "passed"),
            sum(int(count) for count, word in counts if word in ("failed", "error")))


def count_stage(succeeded: bool, log: Path) -> tuple[int, int]:
    passed = failed = 0
    for line in log.read_text().splitlines() if log.exists() else []:
        program = json.loads(line)
        good, bad = count_cases(program.get("stdout", ""))
        if program["result"] == "OK":
            passed += good
        elif program["result"] != "SKIP":
            passed += good if bad else 0
            failed += max(bad, 1)
    # A build or a linter can fail too.
    return passed, failed if succeeded else max(failed, 1)


def main() -> int:
    stages = [argument.partition(":") for argument in sys.argv[1:]]
    counts = [count_stage(status == "0", Path(log)) for status, _, log in stages]
    passed, failed = map(sum, zip(*counts))
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
