"""A program's command line, with places for parameters' values."""

import difflib
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from trimtab.cli.printing import plain_text
from trimtab.logging import logger, printable

_OPTION = re.compile(r"--?[^\W\d][\w.-]*")
_OPTION_OR_KEY = re.compile(r"-\w|[^\s={}]+=")
_SETTING = re.compile(r"[^\s={}-][^\s={}]*=")


class Template:
    """Only the ``{name}`` of a known parameter is replaced, and a value is never searched for more.

    >>> Template(["train", "--depth", "{depth}", "--rate={rate}", "{}"], ["rate", "depth"]).filled({"rate": 0.5})
    ['train', '--rate=0.5', '{}']
    """

    def __init__(self, words: Sequence[str], names: Collection[str]) -> None:
        self._words, self._names = list(words), list(names)
        self._place = re.compile(r"\{(" + "|".join(map(re.escape, names)) + r")\}")

    def filled(self, params: Mapping[str, Any]) -> list[str]:
        """An inactive parameter's option is left out. Elsewhere its value is empty, so that nothing shifts."""
        command: list[str] = []
        for index, word in enumerate(self._words):
            place = self._place.search(word)
            if index and place and place[1] not in params and place.end() == len(word):
                if _OPTION_OR_KEY.fullmatch(word[: place.start()]):
                    if self._is_last_setting(index) and len(command) > 1 and _OPTION.fullmatch(command[-1]):
                        command.pop()  # as in `-v depth={depth}`: the option would take the next word
                    continue
                if not place.start() and _OPTION.fullmatch(self._words[index - 1]):
                    command.pop()
                    continue
            command.append(self._place.sub(lambda found: plain_text(params.get(found[1], "")), word))
        return command

    def _is_last_setting(self, index: int) -> bool:
        """Whether that word ends a run of key=value words which follows an option."""
        if not _SETTING.match(self._words[index]) or any(map(_SETTING.match, self._words[index + 1 : index + 2])):
            return False
        before = next((word for word in self._words[index::-1] if not _SETTING.match(word)), "")
        return bool(_OPTION.fullmatch(before))

    def check(self) -> None:
        """Finds the mistakes that would spoil every trial, before any has run."""
        self._check_program()
        used = {name for word in self._words for name in self._place.findall(word)}
        unused = [name for name in self._names if name not in used]
        strays = {stray for word in self._words for stray in re.findall(r"(?<!\$)\{([\w .-]+)\}", word)} - used
        for stray in sorted(strays):
            for name in difflib.get_close_matches(stray.strip().lower(), unused, n=1, cutoff=0.7):
                raise ValueError(f"The command has {{{stray}}}, which is no parameter. Did you mean {{{name}}}?")
        if unused:
            places = printable(", ".join(f"{{{name}}}" for name in unused))
            logger.warning("The command has no %s. The program can find such values only in TRIMTAB_PARAMS.", places)

    def _check_program(self) -> None:
        program = self._words[0]
        if self._place.search(program.partition(" ")[0]) or shutil.which(program):
            return
        if shutil.which(f"./{program}"):
            advice = f"For the one in this folder, write ./{program}"
        elif Path(program).is_file():
            advice = "It is not executable. Use chmod +x, or put its interpreter first"
        elif " " in program or "=" in program:
            advice = "No shell is used, so give each argument as a word of its own, and set variables with env"
        else:
            advice = "There is no such program"
        raise ValueError(f"Cannot run {program!r}. {advice}")
