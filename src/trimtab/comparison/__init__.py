"""Runs several samplers on one objective, and says whether they differ by more than noise."""

from trimtab.analysis.estimates import Estimate
from trimtab.comparison.comparing import compare
from trimtab.comparison.result import Comparison, Curve, Row, Run

__all__ = ["Comparison", "Curve", "Estimate", "Row", "Run", "compare"]
