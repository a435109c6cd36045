"""Training a module, and predicting with it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from mindload import Array, MindloadError
from mindload_features.devices import reproducibly, torch_device

from .batches import Batch, Shape, Trainable

SETTLING_BATCHES = 16  # that estimate the batch norms' final statistics
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


def trained_weights(
    network: Trainable, shape: Shape, x: Array, labels: Array, datasets: Array, weights: Array, seed: int
) -> dict[str, Array]:
    device, order = torch_device(network.device), np.random.default_rng(seed)
    inputs = torch.from_numpy(np.require(x, np.float32, ["C", "W"]))  # no copy, if the scaler has made one
    columns = (inputs, torch.tensor(labels).long(), torch.tensor(datasets).long(), torch.tensor(weights).float())
    # Batches of nearly one size, since a last one of a few epochs would upset the batch norms.
    count = math.ceil(len(x) / network.batch)
    with reproducibly(seed):
        module = network.build(shape)
        _check_output(network, module, inputs[:1].clone(), shape)
        optimiser = optimiser_of(network, module.to(device).train())
        for _ in range(network.passes):
            batches = torch.tensor(order.permutation(len(x))).tensor_split(count)
            for rows in batches:
                loss = train_step(network, module, optimiser, Batch(*(column[rows].to(device) for column in columns)))
            if not loss.isfinite():
                raise MindloadError(f"The training of '{network.label}' diverged. Lower {network.label}.learning_rate.")
        _settle_batch_norms(module, (inputs[rows].to(device) for rows in batches[:SETTLING_BATCHES]))
    return {name: value.detach().cpu().numpy().copy() for name, value in module.state_dict().items()}


def optimiser_of(network: Trainable, module: nn.Module) -> torch.optim.Optimizer:
    # Once glibc has freed a block this large, it keeps a step's memory for the next: a quarter of EEGNet's time.
    torch.empty(30 << 20, dtype=torch.uint8)
    by_factor = defaultdict(list)
    for name, parameter in module.named_parameters():
        by_factor[network.learning_rate_factor(name)].append(parameter)
    groups = [{"params": parameters, "lr": factor * network.learning_rate} for factor, parameters in by_factor.items()]
    fused = all(parameter.is_floating_point() for parameter in module.parameters())
    return torch.optim.AdamW(groups, weight_decay=network.weight_decay, fused=fused)


def train_step(network: Trainable, module: nn.Module, optimiser: torch.optim.Optimizer, batch: Batch) -> Tensor:
    optimiser.zero_grad()
    loss = network.loss(module, batch)
    loss.backward()
    optimiser.step()
    return loss.detach()


@torch.no_grad()
def _check_output(network: Trainable, module: nn.Module, epoch: Tensor, shape: Shape) -> None:
    """This first call also gives lazy layers their sizes."""
    scores = module.eval()(epoch)
    found = tuple(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
    if found != (1, shape.classes):
        raise MindloadError(
            f"The module of '{network.label}' turns a batch of shape {tuple(epoch.shape)} into {found}. "
            f"It must give a score per epoch and class: (1, {shape.classes})."
        )


@torch.no_grad()
def _settle_batch_norms(module: nn.Module, batches: Iterable[Tensor]) -> None:
    """Running statistics lag behind the weights, badly so after few steps. Measure them anew, without dropout."""
    norms = [part for part in module.modules() if isinstance(part, BATCH_NORMS) and part.training]
    module.eval()
    for seen, x in enumerate(batches if norms else ()):
        for norm in norms:
            norm.train().momentum = 1 / (seen + 1)
        module(x)


def restored(network: Trainable, shape: Shape, weights: Mapping[str, Array]) -> nn.Module:
    with reproducibly():
        module = network.build(shape)
    try:
        module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except RuntimeError:
        raise MindloadError(
            f"The saved weights of '{network.label}' do not fit its module, which has changed since. Train it again."
        ) from None
    return module.eval()


def probabilities(module: nn.Module, x: Array, classes: int) -> Array:
    """One epoch at a time: then no module, however it is written, can let an epoch's neighbours count."""
    answers = np.empty((len(x), classes))
    with reproducibly(), torch.no_grad():
        for row, epoch in enumerate(x):
            torch.default_generator.manual_seed(0)  # for a module that draws at random even in evaluation mode
            answers[row] = module(torch.tensor(epoch[None], dtype=torch.float32)).double().softmax(dim=1).numpy()
    return answers
