"""How often the study finds something in simulated cohorts that have no effect, and whether it finds a planted one.

python benchmarks/study_null.py [--cohorts 20] [--datasets 1] [--first 0] [--separate]
"""

import argparse
import tempfile

import mindload


def survivors(seeds: range, settings: dict, cache: str, jobs: int | None) -> list[str]:
    """The main tests that survive Benjamini-Hochberg, on any metric, in a study of one simulated dataset per seed."""
    first, *others = ({"use": "simulated", "alias": f"sim-{seed}", "seed": seed, **settings} for seed in seeds)
    # The simulated cap is the shared montage, so `montage` would preprocess everything again and test nothing.
    experiment = mindload.Experiment(
        dataset=first, sources=others, evaluators={"use": "study", "skip": ["deep", "montage", "cleaning"]}
    )
    tests = mindload.run(experiment, cache=cache, jobs=jobs).comparisons.query("p_bh < 0.05")
    return [f"{test.question} ({test.metric} {test.difference:+.3f}, q {test.p_bh:.3f})" for test in tests.itertuples()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--datasets", type=int, default=1, help="datasets in each study")
    parser.add_argument("--first", type=int, default=0, help="seed of the first cohort")
    parser.add_argument("--separate", action="store_true", help="one recording per class, each with its own ICA")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    starts = range(options.first, options.first + options.cohorts * options.datasets, options.datasets)
    alarms = 0
    for effect, start in [(1.0, starts[0]), *((0.0, start) for start in starts)]:
        settings = {"effect": effect, "continuous": not options.separate}
        with tempfile.TemporaryDirectory() as cache:
            found = survivors(range(start, start + options.datasets), settings, cache, options.jobs)
        alarms += bool(found) and not effect
        print(f"effect {effect:g}, seed {start}: {'; '.join(found) or 'nothing survives'}", flush=True)
    print(f"With no effect planted, something survives in {alarms} of {options.cohorts} simulated cohorts.")


if __name__ == "__main__":
    main()
