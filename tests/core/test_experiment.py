import pytest

from mindload import Experiment, MindloadError, Specialist

FILE = """
seeds = 2
labels = "extreme"
dataset = { use = "eegmat", path = "data/mat" }
sources.stew = { path = "data/stew" }
evaluators = ["loso"]
views.coarse = { use = "psd", bands = [[1, 8], [8, 30]] }

[models]
stack = {}
small-stack = { use = "stack", members = ["mine", "csp"], inner_folds = 5 }
mine = { view = "coarse", classifier = "lda" }
spectral = { classifier = { c = 2.5 } }
"""


@pytest.fixture
def read(tmp_path):
    def read(text=FILE, encoding="utf-8", **changes):
        (tmp_path / "experiment.toml").write_bytes(text.encode(encoding))
        return Experiment.from_file(tmp_path / "experiment.toml", **changes)

    return read


def test_a_file_names_its_own_variants_and_paths_are_relative_to_it(read, tmp_path):
    experiment = read()
    stack, small, mine, spectral = experiment.models
    assert experiment.dataset.path == tmp_path / "data/mat"
    assert (small.label, small.name, small.inner_folds, stack.inner_folds) == ("small-stack", "stack", 5, 10)
    assert small.members[0] == mine
    assert (mine.view.bands, mine.classifier.name) == (((1, 8), (8, 30)), "lda")
    assert stack.members[0] == spectral
    assert (spectral.classifier.name, spectral.classifier.c) == ("svm", 2.5)


def test_the_resolved_file_gives_the_same_experiment(read):
    experiment = read(preprocess=["channels", "bandpass", "epochs"], set={"stack.spectral.classifier.c": 9})
    again = read(experiment.to_toml())
    assert again.to_toml() == experiment.to_toml()
    assert [(part.label, part.id) for part in again.components()] == [
        (part.label, part.id) for part in experiment.components()
    ]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("seeds", "Seeds").replace("[models]", "[Models]").replace("use =", "USE ="),
        lambda text: (
            text.replace('"eegmat"', '"EEGMAT"').replace('"lda"', '"LDA"').replace("inner_folds", "Inner-Folds")
        ),
        lambda text: (
            text.replace('"extreme"', '"Extreme"').replace("spectral =", "Spectral =").replace('["mine"', '["Mine"')
        ),
    ],
)
def test_ordinary_resavings_give_the_same_experiment(read, resave):
    assert read(resave(FILE)).to_toml() == read().to_toml()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds = 2", "sedes = 2", "Did you mean 'seeds'"),
        ("seeds = 2", "seeds = 0", "seeds = 0: Input should be greater than or equal to 1"),
        ("seeds = 2", "seeds = 2\nSeeds = 3", "twice"),
        (FILE, "", "It is empty"),
        ("seeds = 2", "format = 3", "newer mindload"),
        ("2.5", "2,5", "not valid TOML.*line 13"),
        ("inner_folds", "iner_folds", "stack has no setting 'iner_folds'. Did you mean 'inner_folds'"),
        ('["mine"', '["mien"', "no specialist 'mien'. Did you mean 'mine'"),
        ('["mine"', '["small-stack"', "no specialist 'small-stack'"),
        ('"lda"', '"ldaa"', "no classifier 'ldaa'. Did you mean 'lda'"),
        ("[8, 30]", "[30, 8]", "psd.bands.*low under high"),
        ("c = 2.5", "c = nan", "svm.c"),
    ],
)
def test_a_mistake_names_the_file_and_its_cause(read, old, new, cause):
    with pytest.raises(MindloadError, match=f"experiment.toml.*{cause}"):
        read(FILE.replace(old, new))


def test_another_encoding_is_named(read):
    with pytest.raises(MindloadError, match="Save it as UTF-8"):
        read(encoding="utf-16")


def test_a_setting_reaches_every_component_of_that_name_and_a_path_only_one():
    settings = {"csp.filters": 4, "vote.spectral.classifier.c": 3, "bandpass.high": 30, "paper.reject.limit": 90}
    experiment = Experiment(preprocess="paper", models=["stack", "vote"], set=settings)
    stack, vote = experiment.models
    assert stack.members[2].view.filters == vote.members[2].view.filters == 4
    assert (stack.members[0].classifier.c, vote.members[0].classifier.c) == (1, 3)
    assert (experiment.preprocess[0].bandpass.high, experiment.preprocess[0].reject.limit) == (30, 90)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("bandpas.high", 30, "Did you mean 'bandpass'"),
        ("bandpass.hihg", 30, "Did you mean 'high'"),
        ("bandpass.high", 0.1, "must lie under high"),
        ("stack.inner_folds", 1, "greater than or equal to 2"),
        ("stack.spectrl.classifier", "lda", "Did you mean 'spectral'"),
        ("eegmat.subjects", 3, "matches no component"),
    ],
)
def test_overrides_are_validated(path, value, cause):
    with pytest.raises(MindloadError, match=cause):
        Experiment(preprocess="paper", models="stack", set={path: value})


def test_two_preprocessings_run_side_by_side(run):
    preprocess = {"paper": {}, "narrow": {"use": "paper", "bandpass": {"high": 20}}}
    scores = run(preprocess=preprocess, models="psd-linear").scores
    assert list(scores["arm"].unique()) == ["psd-linear@paper", "psd-linear@narrow"]


def test_a_key_depends_on_the_members_but_not_on_aliases():
    stack = Specialist.named("stack")
    assert stack.id == stack.updated({"alias": "mine"}).id != stack.updated({"members": ["csp"]}).id
    assert stack.id != stack.updated({"riemann.classifier.c": 2}).id


def test_one_value_stands_for_a_list_of_it():
    assert Experiment(set={"channels.drop": "Fp1"}) == Experiment(set={"channels.drop": ["Fp1"]})


def test_a_step_answers_to_its_role_and_the_papers_parts_name_their_option():
    assert Experiment(set={"bandpass.high": 30}).preprocess[0].bandpass.high == 30
    with pytest.raises(MindloadError, match="--preprocess paper"):
        Experiment(set={"ica.rule": "frontal"})


DOUBLING = "\n".join(
    f'models.m{n} = {{use = "vote", members = ["m{n + 1}", "m{n + 1}", "m{n + 1}"]}}' for n in range(13)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("models.m = " + '{use = "vote", members = [' * 2000 + '"csp"' + "]}" * 2000, "nested too deeply"),
        ("models.m = " + '{use = "vote", members = [' * 40 + '"csp"' + "]}" * 40, "nests over 16 deep"),
        (DOUBLING + '\nmodels.m13 = {use = "csp"}', "over 2,000 parts"),
        ("# " * 600_000, "larger than"),
    ],
    ids=["very deep", "deep", "names within names", "long"],
)
def test_an_oversized_file_is_refused(tmp_path, text, cause):
    (tmp_path / "big.toml").write_text(text)
    with pytest.raises(MindloadError, match=cause):
        Experiment.from_file(tmp_path / "big.toml")
