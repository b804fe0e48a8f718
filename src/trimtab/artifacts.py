"""Where Optuna keeps its artifact stores, which trimtab leaves out."""

from trimtab.exceptions import left_out

_NAMES = (
    "ArtifactMeta Backoff Boto3ArtifactStore FileSystemArtifactStore GCSArtifactStore download_artifact "
    "get_all_artifact_meta upload_artifact"
)
_ADVICE = (
    "Keep a model with trial.save_checkpoint and study.best_checkpoint, or save a file yourself and note its path with "
    "trial.set_user_attr."
)

__getattr__ = left_out(__name__, dict.fromkeys(_NAMES.split(), _ADVICE))
