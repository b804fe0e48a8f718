"""Search methods. Each reads the history and proposes a point."""

from trimtab.samplers.base import Context, Exhausted, Proposal, Sampler
from trimtab.samplers.bayesian import AutoSampler, BoostingSampler, ForestSampler, GPSampler
from trimtab.samplers.grid import BruteForceSampler, GridSampler
from trimtab.samplers.partial_fixed import PartialFixedSampler
from trimtab.samplers.qmc import QMCSampler
from trimtab.samplers.random import RandomSampler
from trimtab.samplers.stored import sampler_from_json, sampler_to_json
from trimtab.samplers.tpe import TPESampler

__all__ = [
    "AutoSampler",
    "BoostingSampler",
    "BruteForceSampler",
    "Context",
    "Exhausted",
    "ForestSampler",
    "GPSampler",
    "GridSampler",
    "PartialFixedSampler",
    "Proposal",
    "QMCSampler",
    "RandomSampler",
    "Sampler",
    "TPESampler",
    "sampler_from_json",
    "sampler_to_json",
]
