"""Parameter types, conditions, and the spaces made of them."""

from trimtab.space.declare import Dependent
from trimtab.space.distributions import Categorical, Cell, Distribution, Float, Int, Point
from trimtab.space.layout import Layout
from trimtab.space.space import Space

__all__ = ["Categorical", "Cell", "Dependent", "Distribution", "Float", "Int", "Layout", "Point", "Space"]
