"""Search methods. Each reads the history and proposes a point."""

from trimtab.samplers.base import Context, Proposal, Sampler
from trimtab.samplers.bayesian import AutoSampler, BoostingSampler, ForestSampler, GPSampler
from trimtab.samplers.random import RandomSampler
from trimtab.samplers.stored import sampler_from_json, sampler_to_json

__all__ = [
    "AutoSampler",
    "BoostingSampler",
    "Context",
    "ForestSampler",
    "GPSampler",
    "Proposal",
    "RandomSampler",
    "Sampler",
    "sampler_from_json",
    "sampler_to_json",
]
