"""Storages, under the names that Optuna gives them."""

from typing import TYPE_CHECKING, Any

from trimtab.exceptions import left_out
from trimtab.logging import warn_ignored
from trimtab.storage import InMemoryStorage, Storage, open_storage
from trimtab.storages import journal

__all__ = ["BaseStorage", "InMemoryStorage", "RDBStorage", "get_storage", "journal"]

BaseStorage, get_storage = Storage, open_storage

_RETRIES = "the trials of a dead program are always found, and retried twice at most"


def RDBStorage(
    url: str,
    engine_kwargs: dict[str, Any] | None = None,
    skip_compatibility_check: bool = False,
    *,
    heartbeat_interval: int | None = None,
    grace_period: int | None = None,
    heartbeat_stale_trial_callback: Any = None,
    failed_trial_callback: Any = None,
    skip_table_creation: bool = False,
) -> Storage:
    """The storage at a ``sqlite:///`` or ``postgresql://`` URL. The other arguments have no effect."""
    for name, value in dict(locals()).items():
        if name != "url" and value:
            is_about_heartbeats = name.startswith(("heartbeat", "grace", "failed"))
            warn_ignored("RDBStorage", name, _RETRIES if is_about_heartbeats else "")
    return open_storage(url)


if not TYPE_CHECKING:
    __getattr__ = left_out(
        __name__,
        {
            **journal.ADVICE,
            **dict.fromkeys(
                ["RetryFailedTrialCallback", "RetryHeartbeatStaleTrialCallback", "fail_stale_trials"],
                f"Leave it out: {_RETRIES}.",
            ),
            **dict.fromkeys(
                ["GrpcStorageProxy", "run_grpc_proxy_server", "RedisStorage"],
                "Use storage='postgresql://...', or one program with optimize(backend=dask_client).",
            ),
        },
    )
