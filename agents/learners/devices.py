"""Arrays to tensors on the device that a run learns on. Worlds and replay stay on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

_Network = TypeVar("_Network", bound=torch.nn.Module)
_DEVICE: ContextVar[torch.device | None] = ContextVar("device", default=None)


@contextmanager
def on_device(name: str) -> Iterator[None]:
    """`torch.device` alone would do, but as a context it slows every call on the CPU."""
    token = _DEVICE.set(None if name == "cpu" else torch.device(name))
    try:
        yield
    finally:
        _DEVICE.reset(token)


def tensor(values: np.ndarray) -> Tensor:
    device = _DEVICE.get()
    return torch.from_numpy(values) if device is None else torch.from_numpy(values).to(device)


def placed(network: _Network) -> _Network:
    device = _DEVICE.get()
    return network if device is None else network.to(device)
