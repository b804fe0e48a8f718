"""Search methods. Each reads the history and proposes a point."""

from trimtab.samplers.auto import AutoSampler
from trimtab.samplers.base import Context, Proposal, Sampler
from trimtab.samplers.random import RandomSampler
from trimtab.samplers.stored import sampler_from_json, sampler_to_json

__all__ = ["AutoSampler", "Context", "Proposal", "RandomSampler", "Sampler", "sampler_from_json", "sampler_to_json"]
