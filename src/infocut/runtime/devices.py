"""Finding PyTorch and a device, and making a fit repeatable."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from infocut.runtime.errors import InputError, require_torch

if TYPE_CHECKING:
    import torch

# The default dtype is one for all threads, so the first fit to start sets it, and the last to end puts it back.
_callers_dtypes: "list[torch.dtype]" = []
_dtype_lock = threading.Lock()


def find_device(name: str) -> "torch.device":
    require_torch()
    import torch

    try:
        device = torch.device(name)
        with within_device_memory():
            torch.zeros(1, device=device).item()
    # A build without the back end raises any of these, depending on the back end.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).split(". ")[0].splitlines()[0]
        raise InputError(f"PyTorch cannot use device {name!r} ({reason}). Try 'cpu'.") from None
    return device


@contextmanager
def within_device_memory() -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(
            "The GPU has run out of memory. Free some, use a smaller model or crop, or use the CPU."
        ) from None


@contextmanager
def repeatable_fit(device: "torch.device | None" = None) -> Iterator[None]:
    """Train on one thread, in float32 and with gradients on, and put the caller's settings back afterwards.

    Sums round differently on another number of threads, and training magnifies the difference. One
    thread a fit keeps results the same whatever `n_jobs` is; the cores go to separate fits.
    """
    import torch

    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with _dtype_lock:
        _callers_dtypes.append(torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
    # Saturated losses give denormal gradients, which are many times slower to multiply.
    was_flushing = (torch.tensor(1e-40) * 1).item() == 0
    torch.set_flush_denormal(True)
    try:
        with (
            within_device_memory(),
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast(device.type if device else "cpu", enabled=False),
        ):
            yield
    finally:
        with _dtype_lock:
            torch.set_default_dtype(_callers_dtypes.pop())
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(n_threads)
