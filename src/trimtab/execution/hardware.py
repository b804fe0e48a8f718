"""Shares a machine's cores and GPUs between workers."""

import contextlib
import itertools
import math
import os
import subprocess

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


def cores_each(workers: int = 1) -> int:
    """Heeds the CPU affinity and a container's quota."""
    from joblib import cpu_count

    return max(cpu_count() // workers, 1)


def thread_settings(workers: int) -> dict[str, str]:
    """What the user has set stays. Most libraries fall back on OpenMP's variable, so that one covers them all."""
    share = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or str(cores_each(workers))
    return {name: share for name in _THREAD_VARIABLES if name not in os.environ}


def visible_gpus() -> list[str]:
    """The devices that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is not None:
        names = (name.strip() for name in allowed.split(","))
        # CUDA ignores all from the first entry that is no device, such as -1.
        valid = itertools.takewhile(lambda name: name.isdigit() or name.startswith(("GPU-", "MIG-")), names)
        return list(dict.fromkeys(valid))
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.check_output(["nvidia-smi", "--list-gpus"], text=True, timeout=60)
        return [str(index) for index in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]
    return []


def gpu_shares(devices: list[str], per_trial: float) -> list[str]:
    """A CUDA_VISIBLE_DEVICES for each trial that can run at once. Fractions fill the devices evenly."""
    if per_trial < 1:
        return devices * math.floor(1 / per_trial + 1e-9)
    count = int(per_trial)
    return [",".join(devices[first : first + count]) for first in range(0, len(devices) - count + 1, count)]


def gpu_setting(share: str | None) -> dict[str, str]:
    return {} if share is None else {"CUDA_VISIBLE_DEVICES": share}


def too_few_gpus(per_trial: float, where: str) -> ValueError:
    return ValueError(
        f"gpus_per_trial is {per_trial}, but {where}. GPUs are those in CUDA_VISIBLE_DEVICES or, if that is not "
        "set, those that nvidia-smi lists."
    )
