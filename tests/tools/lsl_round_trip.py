"""Send two signals through `mindload live`, with a restart of the sender between them, and print what it publishes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

PATIENCE = 60


def main():
    assert Path(os.environ["LSLAPICFG"]).samefile(Path(__file__).with_name("data") / "loopback.cfg")
    from mne_lsl import lsl

    signals, received = np.load("signals.npz"), []
    with Path("rows.jsonl").open("w") as rows:
        live = subprocess.Popen(
            [sys.executable, "-m", "mindload", "live", "my.decoder", "--publish", "--wait", "120"], stdout=rows
        )
    try:
        client = lsl.StreamInlet(lsl.resolve_streams(PATIENCE, name="mindload")[0], recover=False)
        client.open_stream(PATIENCE)
        assert client.get_sinfo().get_channel_names() == ["p_low", "p_high"]
        for start, (volts, order) in enumerate(zip(signals["data"], (1, -1), strict=True)):
            info = lsl.StreamInfo("headset", "EEG", len(volts), 128, "float64", f"start-{start}")
            info.set_channel_names(signals["channels"].tolist()[::order])
            sender = lsl.StreamOutlet(info)
            assert sender.wait_for_consumers(PATIENCE)
            sender.push_chunk(volts[::order].T * 1e6)
            usable, deadline = 0, time.monotonic() + PATIENCE
            while usable < volts.shape[1] // 128 - 1:
                assert time.monotonic() < deadline, received
                sample, stamp = client.pull_sample(PATIENCE)
                received.append([*sample.tolist(), stamp])
                usable += np.isfinite(received[-1][0])
            if not start:
                del sender
        live.send_signal(signal.SIGINT)
        assert live.wait(PATIENCE) == 0
    finally:
        live.kill()
    print(json.dumps(received))


if __name__ == "__main__":
    main()
