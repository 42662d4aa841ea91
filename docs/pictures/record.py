#!/usr/bin/env python3
"""Takes a picture of the real program running its demo. Needs tmux, Pillow and the DejaVu fonts.

    docs/pictures/record.py screen.png --size 80x24 'until DRIFTED' Enter

The extension chooses the output: .png or .txt for the last screen, .gif for an animation.
A step is a key as tmux names it (Enter, Escape, Down, C-s), text to type, or one of:

    until TEXT     wait for the screen to show it
    gone TEXT      wait for the screen to stop showing it
    seek TEXT      move down to the row that holds it
    pause SECONDS
    save FILE      take a picture on the way
    cut            start the animation here
"""

import argparse
import re
import time
from pathlib import Path

from paint import DARK, LIGHT, Palette, paint
from PIL import Image
from terminal import Cell, Terminal, demo

FRAME_SECONDS = 0.12
KEY_SECONDS = 0.35


class Recording:
    def __init__(
        self, terminal: Terminal, size: tuple[int, int], palette: Palette
    ) -> None:
        self.terminal, self.size, self.palette = terminal, size, palette
        self.frames: list[tuple[list[Cell], int]] = []

    def perform(self, step: str) -> None:
        match step.split(" ", 1):
            case ["until" | "gone" as verb, text]:
                for _ in self.terminal.until(re.escape(text), shown=verb == "until"):
                    self.film(FRAME_SECONDS)
            case ["seek", text]:
                for _ in self.terminal.until(f"▶.*{re.escape(text)}"):
                    self.terminal.press("Down")
                    self.film(2 * FRAME_SECONDS)
            case ["pause", seconds]:
                self.film(float(seconds))
            case ["save", path]:
                self.save(Path(path))
            case ["cut"]:
                self.frames.clear()
            case _:
                self.terminal.press(step)
                self.film(KEY_SECONDS)

    def film(self, seconds: float) -> None:
        for _ in range(max(1, round(seconds / FRAME_SECONDS))):
            time.sleep(FRAME_SECONDS)
            cells, shown = self.terminal.cells(), round(FRAME_SECONDS * 1000)
            if self.frames and self.frames[-1][0] == cells:
                shown += self.frames.pop()[1]
            self.frames.append((cells, shown))

    def save(self, path: Path) -> None:
        if path.suffix == ".txt":
            path.write_text(self.terminal.text(), encoding="utf-8")
        elif path.suffix == ".gif":
            self.animate(path)
        else:
            image = paint(self.terminal.cells(), self.size, self.palette)
            image.quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)

    def animate(self, path: Path) -> None:
        """All frames share one palette, so that each is stored as its difference from the last."""
        images = [paint(cells, self.size, self.palette) for cells, _ in self.frames]
        samples = images[:: max(1, len(images) // 12)]
        width, height = images[0].size
        strip = Image.new("RGB", (width, height * len(samples)))
        for index, sample in enumerate(samples):
            strip.paste(sample, (0, height * index))
        shared = strip.quantize(96, Image.Quantize.MAXCOVERAGE)
        first, *rest = (
            image.quantize(palette=shared, dither=Image.Dither.NONE) for image in images
        )
        durations = [shown for _, shown in self.frames]
        first.save(
            path,
            save_all=True,
            append_images=rest,
            duration=durations,
            loop=0,
            optimize=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", type=Path)
    parser.add_argument("steps", nargs="*")
    parser.add_argument("--binary", type=Path, default=Path("target/debug/cfndrift"))
    parser.add_argument("--size", default="120x32", metavar="COLUMNSxROWS")
    parser.add_argument(
        "--arg", action="append", default=[], help="for the program: --arg=--read-only"
    )
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument(
        "--light", action="store_true", help="paint with a light palette"
    )
    options = parser.parse_intermixed_args()
    if not options.binary.is_file():
        parser.error(
            f"{options.binary} does not exist: run `cargo build`, or give --binary"
        )

    columns, rows = map(int, options.size.split("x"))
    with demo(options.binary, options.arg, (columns, rows), options.env) as terminal:
        recording = Recording(
            terminal, (columns, rows), LIGHT if options.light else DARK
        )
        for step in ["until cfndrift", *options.steps, f"pause {KEY_SECONDS}"]:
            recording.perform(step)
        recording.save(options.output)


if __name__ == "__main__":
    main()
