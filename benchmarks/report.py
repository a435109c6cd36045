"""CPU time of the report, in a fresh process that has imported what a run has, beside one Matplotlib figure.

The results are made up: only their size matters.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

TIMED = """
import sys, time, pandas, pyarrow.parquet, scipy.special, mindload_tools.report
start = time.process_time()
{}
print(time.process_time() - start)
"""
REPORT = "mindload_tools.report.write_report(sys.argv[1], overwrite=True, format={!r})"
PEER = (
    "from matplotlib.figure import Figure; f = Figure(); f.subplots().plot([0, 1]); f.savefig(sys.argv[1] + '/a.svg')"
)


def seconds(statement, folder):
    command = [sys.executable, "-c", TIMED.format(statement), folder]
    return min(float(subprocess.check_output(command)) for _ in range(2))


def main():
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from made_up_results import arm, stored

    with tempfile.TemporaryDirectory() as scratch:
        for evaluators, each in ((1, 5), (1, 120), (12, 10)):
            arms = [
                arm(
                    f"model-{count}", 0.5 + count / 100, subjects=36, seeds=3, epochs=100, evaluator=f"analysis-{group}"
                )
                for group in range(evaluators)
                for count in range(each)
            ]
            folder = stored(Path(scratch, f"{evaluators}-{each}"), arms)
            took = ", ".join(f"{name} {seconds(REPORT.format(name), folder):.2f} s" for name in ("svg", "pdf", "png"))
            size = (folder / "report.html").stat().st_size / 1e6
            print(f"{len(arms)} arms in {evaluators} evaluators, 36 subjects, 3 seeds: {took}; page {size:.1f} MB")
        print(f"One empty Matplotlib figure: {seconds(PEER, scratch):.2f} s")


if __name__ == "__main__":
    main()
