"""Writes docs/api.md from the docstrings: ``make docs``."""

import dataclasses
import importlib
import inspect
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MODULES = [
    "trimtab", "trimtab.trial", "trimtab.samplers", "trimtab.pruners", "trimtab.schedulers", "trimtab.callbacks",
    "trimtab.sklearn", "trimtab.importance", "trimtab.analysis.advice", "trimtab.analysis.confirmation",
    "trimtab.comparison", "trimtab.visualization", "trimtab.dashboard", "trimtab.integration", "trimtab.compat",
    "trimtab.gradients", "trimtab.storage", "trimtab.logging", "trimtab.exceptions",
]  # fmt: skip

# The methods of other classes, such as a range's or a built-in sampler's, are no part of the interface.
WITH_METHODS = ("study", "execution", "history", "analysis", "comparison", "sklearn")


def is_ours(thing: Any) -> bool:
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__module__.startswith("trimtab")


def is_protocol(kind: type) -> bool:
    return getattr(kind, "_is_protocol", False)


def call(name: str, thing: Any) -> str:
    """Without annotations, which Python versions print differently."""
    if inspect.isclass(thing) and (issubclass(thing, Exception | Enum) or is_protocol(thing)):
        return name
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()]
    text = str(inspect.Signature([p for p in parameters if p.name != "self"]))
    return name + re.sub(r"=<[^>]*>+|=Ellipsis", "=...", text)


def prose(thing: Any) -> str:
    """A docstring as Markdown: its arguments as a list, and its examples as code."""
    text = inspect.cleandoc(thing.__doc__ or "").replace("``", "`")
    if (dataclasses.is_dataclass(thing) or hasattr(thing, "_fields")) and text.startswith(f"{thing.__name__}("):
        return ""
    paragraphs = []
    for paragraph in text.split("\n\n"):
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif re.match(r"(Args|Attributes):\n", paragraph):
            paragraph = re.sub(r"(?m)^    (\S[^:]*):", r"- `\1`:", paragraph.partition("\n")[2]).replace(" " * 8, "  ")
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def members(kind: type, shown: set[Any]) -> Iterator[str]:
    for name, member in inspect.getmembers_static(kind):
        function = member.fget if isinstance(member, property) else member
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function) and function not in shown:
            shown.add(function)
            title = f"{kind.__name__}.{name}"
            if function.__doc__ or isinstance(member, property):
                yield f"#### `{title if isinstance(member, property) else call(title, function)}`"
                yield prose(function)


def page() -> str:
    parts, shown = ["# API reference", "From the docstrings. A method that classes share is listed once."], set()
    for module in map(importlib.import_module, MODULES):
        parts += [f"## `{module.__name__}`", prose(module).partition("\n\n")[0]]
        own = [name for name, thing in vars(module).items() if getattr(thing, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", own):
            thing = getattr(module, name)
            if is_ours(thing) and thing not in shown and not name.startswith("_"):
                shown.add(thing)
                parts += [f"### `{call(name, thing)}`", prose(thing)]
                if inspect.isclass(thing) and (is_protocol(thing) or thing.__module__.split(".")[1] in WITH_METHODS):
                    parts += members(thing, shown)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
