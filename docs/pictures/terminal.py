"""Runs the demo in a tmux server of its own and reads the screen back as styled cells."""

import re
import subprocess
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

Colour = int | tuple[int, int, int] | None
"""An index into the terminal's palette, an RGB triple, or the default."""

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Style:
    foreground: Colour = None
    background: Colour = None
    attributes: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Cell:
    column: int
    row: int
    character: str
    style: Style


ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse"}
RESETS = {22: {"bold", "dim"}, 23: {"italic"}, 24: {"underline"}, 27: {"reverse"}}


def restyle(style: Style, parameters: str) -> Style:
    """Applies one Select Graphic Rendition sequence."""
    codes = (int(code.partition(":")[0] or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            style = Style()
        elif code in ATTRIBUTES:
            style = replace(style, attributes=style.attributes | {ATTRIBUTES[code]})
        elif code in RESETS:
            style = replace(style, attributes=style.attributes - RESETS[code])
        elif code // 10 in (3, 9):
            style = replace(style, foreground=colour(code, codes))
        elif code // 10 in (4, 10):
            style = replace(style, background=colour(code, codes))
    return style


def colour(code: int, following: Iterator[int]) -> Colour:
    if code % 10 == 9:
        return None
    if code % 10 != 8:
        return code % 10 + (8 if code >= 90 else 0)
    if next(following) == 5:
        return next(following)
    return (next(following), next(following), next(following))


class Terminal:
    def __init__(self, socket: Path) -> None:
        self.socket = socket

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self.socket), *arguments]
        return subprocess.check_output(command, encoding="utf-8")

    def press(self, key: str) -> None:
        """Sends a key by its tmux name, such as `Enter` or `C-s`, or else types it as text."""
        self.tmux("send-keys", "--", key)

    def text(self) -> str:
        return self.tmux("capture-pane", "-p")

    def cells(self) -> list[Cell]:
        cells, style = [], Style()
        for row, line in enumerate(self.tmux("capture-pane", "-peN").splitlines()):
            column = 0
            for parameters, character in re.findall(r"\x1b\[([\d;:]*)m|(.)", line):
                if not character:
                    style = restyle(style, parameters)
                    continue
                cells.append(Cell(column, row, character, style))
                column += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        return cells

    def until(self, pattern: str, *, shown: bool = True) -> Iterator[None]:
        """Yields until the screen shows `pattern`, or until it no longer does."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while bool(re.search(pattern, self.text())) != shown:
            if time.monotonic() > deadline:
                raise SystemExit(f"Waited in vain on {pattern!r}:\n{self.text()}")
            yield


@contextmanager
def demo(
    binary: Path,
    arguments: Sequence[str],
    size: tuple[int, int],
    variables: Sequence[str],
) -> Iterator[Terminal]:
    """Starts `binary --demo` in an empty home, with none of the caller's environment."""
    with TemporaryDirectory() as home:
        terminal = Terminal(Path(home) / "tmux")
        environment = [
            f"HOME={home}",
            "TERM=xterm-256color",
            "LANG=C.UTF-8",
            *variables,
        ]
        terminal.tmux(
            *("set-option", "-g", "status", "off", ";"),
            *("set-option", "-g", "remain-on-exit", "on", ";"),
            *("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", home),
            *("env", "-i", *environment, str(binary.resolve()), "--demo", *arguments),
        )
        try:
            yield terminal
        finally:
            terminal.tmux("kill-server")
