"""Paints terminal cells as an image. Lines and blocks are drawn, not set, so that they join up."""

from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from terminal import Cell, Colour

Rgb = tuple[int, int, int]

WIDTH, HEIGHT, FONT_SIZE, BASELINE, MARGIN = 9, 19, 15, 14, 14
OVERSAMPLING = 4

# The arms of each box-drawing character: left, right, up, down.
ARMS = {
    "─": "lr", "│": "ud", "┌": "rd", "┐": "ld", "└": "ru", "┘": "lu",
    "├": "rud", "┤": "lud", "┬": "lrd", "┴": "lru", "┼": "lrud",
}  # fmt: skip
HEAVY_ARMS = {"━": "lr", "┃": "ud"}
CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}
SHADES = {"░": 56, "▒": 128, "▓": 192}
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


@dataclass(frozen=True)
class Palette:
    background: str
    foreground: str
    ansi: str

    def rgb(self, colour: Colour, default: str) -> Rgb:
        if isinstance(colour, tuple):
            return colour
        if colour is None or colour < 16:
            red, green, blue = bytes.fromhex(
                default if colour is None else self.ansi.split()[colour]
            )
        elif colour < 232:
            steps = ((colour - 16) // 36, (colour - 16) // 6 % 6, (colour - 16) % 6)
            red, green, blue = (55 + 40 * step if step else 0 for step in steps)
        else:
            red = green = blue = 8 + 10 * (colour - 232)
        return (red, green, blue)


DARK = Palette(
    "14171f",
    "d5dae5",
    "1f2430 f2777f 8fd18a e8c272 74aef5 c89bf0 6fcfd6 c3c9d6 626b80 ff949b a9e6a4 f7d794 96c3ff dbb6ff 92e3e9 ffffff",
)
LIGHT = Palette(
    "ffffff",
    "24292f",
    "24292f c9252d 1a7a35 946200 0b62d0 8047d6 127a85 d5d9de 7d8590 a8141c 14622a 7a5100 2f80ed 9a66e8 2a939e ffffff",
)


def paint(cells: list[Cell], size: tuple[int, int], palette: Palette) -> Image.Image:
    pixels = (size[0] * WIDTH + 2 * MARGIN, size[1] * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", pixels, "#" + palette.background)
    glyphs = []
    for cell in cells:
        attributes = cell.style.attributes
        ink = palette.rgb(cell.style.foreground, palette.foreground)
        paper = palette.rgb(cell.style.background, palette.background)
        if "reverse" in attributes:
            ink, paper = paper, ink
        if "dim" in attributes:
            red, green, blue = (
                (3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True)
            )
            ink = (red, green, blue)
        left, top = MARGIN + cell.column * WIDTH, MARGIN + cell.row * HEIGHT
        image.paste(paper, (left, top, left + WIDTH, top + HEIGHT))
        glyphs.append((ink, (left, top), glyph(cell.character, attributes)))
    # Glyphs go on last, since a wide one reaches into the next cell.
    for ink, corner, mask in glyphs:
        image.paste(ink, corner, mask)
    return image


@cache
def glyph(character: str, attributes: frozenset[str]) -> Image.Image:
    mask = Image.new("L", (2 * WIDTH, HEIGHT))
    draw = ImageDraw.Draw(mask)
    if shape := block(character) or line(character):
        mask.paste(shape)
    else:
        draw.text(
            (0, BASELINE), character, 255, font(character, attributes), anchor="ls"
        )
    if "underline" in attributes:
        draw.line((0, BASELINE + 2, WIDTH - 1, BASELINE + 2), 255)
    return mask


def font(character: str, attributes: frozenset[str]) -> ImageFont.FreeTypeFont:
    face = "Bold" * ("bold" in attributes) + "Oblique" * ("italic" in attributes)
    mono = ImageFont.truetype(f"DejaVuSansMono-{face}".rstrip("-") + ".ttf", FONT_SIZE)
    is_missing = bytes(mono.getmask(character)) == bytes(mono.getmask("\uffff"))
    return ImageFont.truetype("DejaVuSans.ttf", FONT_SIZE - 2) if is_missing else mono


def block(character: str) -> Image.Image | None:
    if character in SHADES:
        return Image.new("L", (WIDTH, HEIGHT), SHADES[character])
    if "█" <= character <= "▏":
        eighths = ord("▏") - ord(character) + 1
        return Image.new("L", (round(WIDTH * eighths / 8), HEIGHT), 255)
    return None


def line(character: str) -> Image.Image | None:
    """Draws large and scales down, which smooths curves and leaves straight strokes sharp."""
    unit = OVERSAMPLING
    width, height = WIDTH * unit, HEIGHT * unit
    x, y = WIDTH // 2 * unit, HEIGHT // 2 * unit
    large = Image.new("L", (width, height))
    draw = ImageDraw.Draw(large)
    if arms := ARMS.get(character) or HEAVY_ARMS.get(character):
        extra = unit * (character in HEAVY_ARMS)
        left, top, right, bottom = (
            x - extra,
            y - extra,
            x + unit + extra - 1,
            y + unit + extra - 1,
        )
        draw.rectangle(
            (0 if "l" in arms else left, top, width if "r" in arms else right, bottom),
            255,
        )
        draw.rectangle(
            (left, 0 if "u" in arms else top, right, height if "d" in arms else bottom),
            255,
        )
    elif character in CORNERS:
        across, down = CORNERS[character]
        xs = (x, 3 * width) if across > 0 else (-2 * width, x + unit - 1)
        ys = (y, 3 * height) if down > 0 else (-2 * height, y + unit - 1)
        draw.rounded_rectangle(
            (xs[0], ys[0], xs[1], ys[1]), x + unit, outline=255, width=unit
        )
    elif character == "┄":
        for dash in range(0, width, width // 3):
            draw.rectangle((dash, y, dash + 2 * unit - 1, y + unit - 1), 255)
    elif character == "╱":
        draw.line((-width, 2 * height, 2 * width, -height), 255, unit)
    elif "⠀" <= character <= "⣿":
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if ord(character) >> bit & 1:
                draw.circle(
                    ((2.5 + 4 * column) * unit, (4.5 + 4 * row) * unit), 1.3 * unit, 255
                )
    else:
        return None
    return large.reduce(unit)
