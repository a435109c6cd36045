"""Small simulated datasets under names of their own, for the tests of the study."""

from mindload_datasets.simulated import Simulated

NO_ICA = {"use": "paper", "skip": ["ica"]}


class Mislabelled(Simulated):
    """Its own idea of workload is the reverse of everyone else's."""

    name = "mislabelled"

    def schemes(self):
        return {"binary": {"low": ("high",), "high": ("low",)}, "extreme": {"low": ("low",), "high": ("high",)}}


def cohort(name, seed, kind=Simulated, **settings):
    return kind(**{"alias": name, "seed": seed, "subjects": 6, "seconds": 16} | settings)


def on(*datasets):
    """The keys of an experiment on these datasets."""
    return {"dataset": datasets[0], "sources": list(datasets[1:]), "preprocess": NO_ICA}


def subject_means(results, arm, metric="auc", evaluator=None):
    scores = results.scores[results.scores["arm"] == arm]
    if evaluator:
        scores = scores[scores["evaluator"] == evaluator]
    assert len(scores)
    return scores.groupby("subject")[metric].mean()


def main_tests(results, metric="auc"):
    tests = results.comparisons
    return tests[tests["family"] & (tests["metric"] == metric)]
