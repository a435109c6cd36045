"""One training step of `eegnet` beside braindecode's EEGNet, on one CPU thread, with the same batch and optimiser.

python benchmarks/eegnet_step.py
"""

import statistics
import time
import warnings

import torch

from mindload import Specialist
from mindload_features.devices import reproducibly
from mindload_models._training import optimiser_of, train_step
from mindload_models.network import Batch, Shape

warnings.simplefilter("ignore")
from braindecode.models import EEGConformer, EEGNet  # noqa: E402

EPOCHS, SAMPLES = 128, 256


def step_milliseconds(network, module, batch, steps):
    optimiser, times = optimiser_of(network, module.train()), []
    for _ in range(3 + steps):
        start = time.process_time()
        train_step(network, module, optimiser, batch)
        times.append(time.process_time() - start)
    return 1e3 * statistics.median(times[3:])


def main():
    print(f"CPU time of a step on {EPOCHS} epochs of {SAMPLES} samples")
    for name, peer, channels, steps in [
        ("eegnet", EEGNet, 14, 15),
        ("eegnet", EEGNet, 19, 15),
        ("conformer", EEGConformer, 14, 5),
    ]:
        with reproducibly():
            labels = torch.arange(EPOCHS) % 2
            batch = Batch(torch.randn(EPOCHS, channels, SAMPLES), labels, 0 * labels, torch.ones(EPOCHS))
            network = Specialist.named(name)
            modules = (
                network.build(Shape((channels, SAMPLES), 2, 128.0)),
                peer(n_chans=channels, n_outputs=2, n_times=SAMPLES),
            )
            ours, theirs = (step_milliseconds(network, module, batch, steps) for module in modules)
        print(f"{name}, {channels} channels: {ours:.1f} ms, braindecode {theirs:.1f} ms, {theirs / ours:.1f} times")


if __name__ == "__main__":
    main()
