"""The other amplifiers' formats that MNE reads."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path, PureWindowsPath

from mindload import Array, MindloadError
from mindload.errors import log
from mindload.lazy import mne, np

from .epoched import stored_epochs
from .sites import sites_of
from .stored import Reading, Stored
from .units import VOLTS, unit_named


@dataclass(frozen=True)
class Vendor:
    name: str
    reader: str  # in mne.io
    parts: tuple[str, ...] = ()  # the endings of files beside it that the reader opens
    packages: tuple[str, ...] = ()  # optional ones that the reader needs


_CURRY = Vendor(
    "Curry",
    "read_raw_curry",
    (".dap", ".rs3", ".cef", ".ceo", ".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    ("curryreader",),
)
_ANT = Vendor("ANT Neuro", "read_raw_ant", (".evt", ".seg", ".trg"), ("antio",))
_BCI2000 = Vendor("BCI2000", "read_raw_bci2k")
VENDORS = {
    ".gdf": Vendor("GDF", "read_raw_gdf"),
    ".cnt": Vendor("Neuroscan", "read_raw_cnt"),
    ".mff": Vendor("EGI", "read_raw_egi", packages=("mffpy", "defusedxml")),
    ".raw": Vendor("EGI", "read_raw_egi"),
    ".eeg": Vendor("Nihon Kohden", "read_raw_nihon", (".21E", ".PNT", ".pnt", ".LOG")),
    ".cdt": _CURRY,
    ".dat": _CURRY,
    ".lay": Vendor("Persyst", "read_raw_persyst"),
    ".data": Vendor("Nicolet", "read_raw_nicolet", (".head",)),
    ".nedf": Vendor("Neuroelectrics", "read_raw_nedf", packages=("defusedxml",)),
    ".nxe": Vendor("eXimia", "read_raw_eximia"),
    ".ns3": Vendor("Blackrock", "read_raw_nsx"),
    ".mefd": Vendor("MEF3", "read_raw_mef", packages=("pymef",)),
    ".ds": Vendor("CTF", "read_raw_ctf"),
    ".sqd": Vendor("KIT", "read_raw_kit"),
    ".con": Vendor("KIT", "read_raw_kit"),
}
FOLDERS = (".mff", ".mefd", ".ds")
_NIHON_KOHDEN = (b"EEG-", b"QI-4", b"DAE-")
_GDF_UNITS = {4256: "V", 4274: "mV", 4275: "uV", 4276: "nV"}


def vendor_of(file: Path) -> Vendor | None:
    """None for a file whose ending other formats use for their parts, and that is no recording itself."""
    suffix = file.suffix.lower()
    if suffix in (".cnt", ".eeg", ".dat") and file.is_file():
        start = _start(file, 16)
        if suffix == ".cnt" and start.startswith((b"RIFF", b"RF64")):
            return _ANT
        if suffix == ".dat" and start.startswith((b"BCI2000V=", b"HeaderLen=")):
            return _BCI2000
        if suffix == ".eeg" and not start.startswith(_NIHON_KOHDEN):
            return None
        if suffix == ".dat" and not file.with_suffix(".dap").exists():
            return None
    return VENDORS[suffix]


def read_vendor(file: Path, reading: Reading) -> Stored:
    vendor = vendor_of(file)
    if vendor is None:
        raise MindloadError(
            "it is only the samples of a recording, or in no format that mindload reads. Name its header (.vhdr for "
            "BrainVision, .lay for Persyst), restore that (.dap for Curry), or export the recording as EDF"
        )
    if file.suffix == ".mff" and not (file / "info.xml").exists():
        raise MindloadError("it lacks info.xml, which every MFF recording has. Copy the whole folder again")
    missing = [package for package in vendor.packages if find_spec(package) is None]
    if missing:
        raise MindloadError(f"reading {vendor.name}'s files needs more packages. Run: pip install {' '.join(missing)}")
    raw = _through_mne(file, vendor)
    if isinstance(raw, mne.BaseEpochs):
        return stored_epochs(raw.load_data(), 1e-6)
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    # These formats have no types. MNE guesses them from names, and takes Nihon Kohden's FZ, CZ and PZ for no EEG.
    sites = [name for name, site in zip(kinds, sites_of(raw.ch_names), strict=True) if site and kinds[name] == "misc"]
    raw.set_channel_types(dict.fromkeys(sites, "eeg"), on_unit_change="ignore")
    if vendor.name == "EGI" and len(raw.annotations):  # each event has a channel too, in which it is called 1
        raw.drop_channels([name for name, kind in kinds.items() if kind == "stim"])
    if vendor.name == "GDF":
        return Stored(raw, *_gdf_units(file))
    if vendor is _BCI2000:
        gains = _bci2000_gains(file)
        raw.apply_function(lambda counts: counts * gains[:, None], "eeg", channel_wise=False)
    return Stored(raw, 1e-6)


def vendor_files(file: Path) -> tuple[Path, ...]:
    """All that the reader opens. For a folder, the files within it."""
    if file.is_dir():
        return tuple(sorted(part for part in file.rglob("[!.]*") if part.is_file())) or (file,)
    if file.suffix.lower() == ".lay":
        named = re.findall(r"^file=(.+)", file.read_text("latin-1"), re.I | re.M)
        return file, *(file.with_name(PureWindowsPath(name.strip()).name) for name in named[:1])
    vendor = vendor_of(file)
    return file, *filter(Path.is_file, map(file.with_suffix, vendor.parts if vendor else ()))


def _through_mne(file: Path, vendor: Vendor) -> mne.io.BaseRaw:
    # Whole, so that a fault shows here, and since some of these readers fail on a piece that spans two blocks.
    read = partial(getattr(mne.io, vendor.reader), file, preload=True)
    try:
        return read(ch_type="eeg") if vendor.name == "Nicolet" else read()
    except RuntimeError as error:
        if "number of bytes per sample" not in str(error):
            raise
    # Many Neuroscan headers miscount the samples, which leaves their width open. Taken at half their width, they
    # alternate between two channels, so that each is further from the next than from the one after that.
    narrow = read(data_format="int16", recompute_n_samples=True)
    data = narrow.get_data(stop=10_000)
    near, far = (np.abs(data[:, step:] - data[:, :-step]).mean() for step in (1, 2))
    bits = 32 if near > 1.2 * far else 16
    log.warning("The header of %s miscounts its samples. By their course, they have %d bits.", file, bits)
    return read(data_format="int32", recompute_n_samples=True) if bits == 32 else narrow


def _start(file: Path, size: int) -> bytes:
    with file.open("rb") as opened:
        return opened.read(size)


def _gdf_units(file: Path) -> tuple[Array, list[str]]:
    """The factors that MNE applied, and the units that the file states. MNE takes those it does not know as volts."""
    head = _start(file, 256)
    count = int.from_bytes(head[252:254], "little")
    fields = _start(file, 256 * (count + 1))[256:]
    if head[4:7] < b"1.9":
        units = [fields[96 * count + 8 * n :][:8].decode("latin-1").strip(" \0") for n in range(count)]
        return np.array([1e-6 if unit.startswith("uV") else 1.0 for unit in units]), units
    units = [_GDF_UNITS.get(int(code), "") for code in np.frombuffer(fields, "<u2", count, 102 * count)]
    return np.array([VOLTS[unit] if unit in ("uV", "mV") else 1.0 for unit in units]), units


def _bci2000_gains(file: Path) -> Array:
    """Volts per count of each channel, which MNE does not apply. A bare number is in µV."""
    stated = re.search(r"SourceChGain= (\d+) (.*)", _start(file, 1 << 17).decode("latin-1"))
    words = stated[2].split()[: int(stated[1])] if stated else []
    gains = [re.fullmatch(r"([\d.eE+-]+)(\w*)", word.replace("muV", "uV")) for word in words]
    if not (gains and all(gains)):
        raise MindloadError("its header gives no SourceChGain for each channel. Export it as EDF or BrainVision")
    return np.array([float(gain[1]) * VOLTS[unit_named(gain[2]) or "uV"] for gain in gains if gain])
