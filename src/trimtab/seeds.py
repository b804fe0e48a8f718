"""Randomness keyed by a study's seed, so that it does not depend on what was drawn before."""

import hashlib
import numbers
import secrets
from typing import Any

import numpy as np

_GOLDEN = (5**0.5 - 1) / 2


def checked_seed(seed: int | None) -> int | None:
    if seed is not None and not isinstance(seed, numbers.Integral):
        raise TypeError(f"seed must be a whole number or None, not {seed!r}")
    return None if seed is None else int(seed)


def fresh_seed() -> int:
    return secrets.randbits(32)


class _Key(np.random.bit_generator.ISeedSequence):
    """Gives a bit generator its state from a hash, in a fifth of the time that SeedSequence takes."""

    def __init__(self, key: tuple[int | str, ...]) -> None:
        self._hash = hashlib.shake_128(repr(key).encode())

    def generate_state(self, n_words: int, dtype: "np.typing.DTypeLike" = np.uint32) -> np.ndarray:
        kind = np.dtype(dtype)
        return np.frombuffer(self._hash.digest(n_words * kind.itemsize), kind)


def keyed_rng(*key: int | str) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(_Key(key)))  # type: ignore[arg-type]


def trial_seed(study_seed: int, number: int) -> int:
    """Below 2**31, which every library accepts. The odd factor keeps a study's seeds all different."""
    return (int(keyed_rng(study_seed).integers(2**31)) + number * 0x4F1BBCDD) % 2**31


def spread_out(index: Any) -> Any:
    """A position from 0 to 1 for an index, or for each in an array. Any run of indices covers the range evenly."""
    return index * _GOLDEN % 1
