"""The common figure style, and saving figures."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

FigureFactory = Callable[[], Figure]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, RED = PALETTE[:2]
TRANS_COLOUR, HOTSPOT_COLOUR, CIS_COLOUR = PALETTE[:3]
GREY = "#8C939B"
PAGE_WIDTH = 7.2  # inches: two journal columns
FORMATS = ("png", "pdf")
MAX_VECTOR_POINTS = 5000  # rasterise more than this, or the PDF is slow to open
MAX_LABEL_LENGTH = 24

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a $ in a name is text
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals ask for editable text
}


def create_figure(height: float, width: float = PAGE_WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def truncate_label(name: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Truncate `name` to `max_length` characters, ending in an ellipsis."""
    return name if len(name) <= max_length else name[: max_length - 1] + "…"


def save_figure(draw: FigureFactory, output_directory: Path, name: str) -> list[str]:
    """Call `draw` under the common style, write `name` in each format, and name the files."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw()
        for axes in figure.axes:
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() in ("log", "symlog"):  # their own labels need math text
                    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
                    axis.set_minor_formatter(NullFormatter())
        if layout := figure.get_layout_engine():  # once; `savefig` would draw twice to do it
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(output_directory / f"{name}.png", pil_kwargs={"compress_level": 3})
        figure.savefig(output_directory / f"{name}.pdf", metadata={"CreationDate": None})
    return [f"{name}.{suffix}" for suffix in FORMATS]
