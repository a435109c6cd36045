"""Write the decoders of the present file format that are not here yet, with what they predict. All data are simulated.

Run it from tests/ after raising the format: python -m tools.data.make_decoders
"""

import json
import tempfile

import numpy as np

from decoding import COHORT, DATA, person, trained
from mindload_tools.decoders.storage import FORMAT

TINY = {**COHORT, "subjects": 3, "seconds": 12, "channels": 4}
RECIPES = {
    "stack": {"models": [{"use": "stack", "members": ["multiband", "spectral", "riemann", "csp"]}]},
    "default": {"dataset": TINY | {"subjects": 4}},
    "adapted": {"aligners": [{"use": "subject", "directions": 2}]},
    "eegnet": {"models": [{"use": "eegnet", "passes": 2}]},
}


def main():
    if not (signal := DATA / "simulated-signal.npz").exists():
        raw = person(session=2, channels=4, seconds=5, rate=200)
        np.savez(signal, microvolts=raw.get_data().astype(np.float32) * 1e6, channels=raw.ch_names, rate=200)
    stored = np.load(signal)
    for name, recipe in RECIPES.items():
        if (path := DATA / f"format-{FORMAT}-{name}.decoder").exists():
            continue
        with tempfile.TemporaryDirectory() as cache:
            decoder = trained(cache, **{"dataset": TINY} | recipe)
        if decoder.access != "none":
            decoder = decoder.adapt({level: person(level, channels=4) for level in decoder.classes})
        decoder.save(path)
        stream = decoder.stream(stored["channels"].tolist(), float(stored["rate"]))
        rows = stream.push(stored["microvolts"].astype(float) * 1e-6)
        path.with_suffix(".json").write_text(json.dumps([row["p_high"] for row in rows]) + "\n")


if __name__ == "__main__":
    main()
