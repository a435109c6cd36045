import mne
import numpy as np
import pytest
import scipy.optimize

from mindload import MindloadError
from mindload_datasets.caps import CAPS, cap_sites, named_channels
from mindload_datasets.reading import Reading, read_raw
from mindload_datasets.sites import sites_of, standard_montage
from own_data import eeg, write

SOCKETS = [f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)]


@pytest.mark.parametrize(
    ("names", "cap", "published"),
    [
        (SOCKETS, "biosemi128", {"A1": "Cz", "A19": "Pz", "A23": "Oz", "B22": "C4", "C21": "Fz", "D19": "C3"}),
        ([*SOCKETS[:64], "EXG1"], "BioSemi 64", {"A1": "Fp1", "A13": "C3", "B16": "Cz", "EXG1": "EXG1"}),
        ([f"E{n}" for n in range(128, 0, -1)] + ["VREF"], "gsn-hydrocel-129", {"E36": "C3", "E75": "Oz", "VREF": "Cz"}),
        ([f"EEG {n:03}" for n in range(256)], "GSN-HydroCel-256", {"EEG 058": "C3", "EEG 020": "Fz"}),
    ],
)
def test_sockets_get_their_makers_sites(names, cap, published):
    named = dict(zip(names, named_channels(names, [cap]), strict=True))
    assert {socket: named[socket] for socket in published} == published


def directions(montage):
    positions = mne.channels.transform_to_head(montage).get_positions()["ch_pos"]
    points = np.array(list(positions.values()))
    centre = scipy.optimize.minimize(lambda at: np.linalg.norm(points - at, axis=1).std(), [0, 0, 0.04]).x
    return {name: (position - centre) / np.linalg.norm(position - centre) for name, position in positions.items()}


@pytest.mark.parametrize("cap", [cap for cap in CAPS[3:] if cap != "EGI_256"])
def test_each_site_is_used_once_and_lies_by_its_socket(cap):
    sockets, sites = directions(mne.channels.make_standard_montage(cap)), directions(standard_montage())
    pairs = [(socket, site) for socket, site in cap_sites(cap).items() if site != "-" and socket in sockets]
    angles = np.degrees(np.arccos([sockets[socket] @ sites[site] for socket, site in pairs]))
    assert len({site for _, site in pairs}) == len(pairs) > 0.7 * len(sockets) - 1
    assert np.median(angles) < 10
    assert angles.max() < 22


def test_sockets_are_no_sites_but_ears_do_not_make_a_cap_of_sockets():
    assert not any(sites_of(SOCKETS))
    assert sites_of(["A1", "A2", "C3", "C4", "F3", "F4"]) == [None, None, "C3", "C4", "F3", "F4"]


def test_a_list_leaves_no_unused_socket_that_passes_for_a_site():
    sites = [{"A1": "Cz", "D19": "C3"}.get(name, "-") for name in SOCKETS]
    assert [site for site in sites_of(named_channels(SOCKETS, sites)) if site] == ["Cz", "C3"]


@pytest.mark.parametrize(
    ("channels", "cause"),
    [
        (["biosemi64"], "would fit biosemi128"),
        (["biosemi160"], "would fit biosemi128"),
        (["biosemi182"], "Did you mean"),
    ],
)
def test_a_wrong_cap_is_refused_with_the_right_one(channels, cause):
    with pytest.raises(MindloadError, match=cause):
        named_channels(SOCKETS, channels)


def test_channels_applies_unless_it_contradicts_the_file(tmp_path, caplog):
    file = write(tmp_path / "rec.edf", eeg(), channels=["F3 Value", "F4 Value", "O1", "O2"])
    assert read_raw(file, Reading(channels=["F3", "F4", "-", "O2"])).ch_names == ["F3", "F4", "unused O1", "O2"]
    assert read_raw(file, Reading(channels=["F3", "F4", "O2", "O1"])).ch_names[2:] == ["O1", "O2"]
    assert "`channels` does not apply" in caplog.text
    with pytest.raises(MindloadError, match="lists F3 twice"):
        read_raw(file, Reading(channels=["F3", "F3", "O1", "O2"]))


def test_every_command_asks_for_the_cap_and_then_works(cli, tmp_path):
    rows = ["file,subject,label"]
    for seed in range(6):
        write(tmp_path / f"{seed}.bdf", eeg(32, 14, seed=seed, alpha=4 + 8 * (seed % 2)), channels=SOCKETS[:32])
        rows.append(f"{seed}.bdf,p{seed // 2},{'high' if seed % 2 else 'low'}")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    study = ["--dataset", "files=t.csv", "--model", "psd-linear", "--preprocess", "stream", "--jobs", 1]
    commands = [
        (["check", "files=t.csv", "--jobs", 1], ["--set", "files.channels=biosemi32"]),
        (["run", *study, "--seeds", 1], ["--set", "files.channels=biosemi32"]),
        (["train", *study, "--out", "my.decoder"], ["--set", "files.channels=biosemi32"]),
        (["predict", "my.decoder", "0.bdf"], ["--channels", "biosemi32"]),
        (["live", "my.decoder", "--replay", "0.bdf", "--speed", 0], ["--channels", "biosemi32"]),
    ]
    for words, remedy in commands:
        refused = cli(*words)
        assert refused.exit_code == 1, words
        assert "biosemi" in refused.output, words
        followed = cli(*words, *remedy)
        assert followed.exit_code == 0, followed.output
