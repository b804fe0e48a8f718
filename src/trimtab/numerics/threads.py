"""Keeps linear algebra on one thread."""

from contextlib import AbstractContextManager
from typing import Any

import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)
from threadpoolctl import ThreadpoolController

_libraries = ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Threads slow matrices this small down, and their number would change the rounding."""
    return _libraries.limit(limits=1, user_api="blas")
