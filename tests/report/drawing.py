from itertools import combinations

import pytest
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from hess.report.plots.style import STYLE, save_figure


def patch_blank_figures(monkeypatch):
    """Save a blank figure under each name, since drawing takes most of the time."""

    def save_blank_figure(draw, *arguments):
        return save_figure(lambda: Figure((0.1, 0.1)), *arguments)

    for module in ("hess.report.writing", "hess.report.plots.style"):
        monkeypatch.setattr(f"{module}.save_figure", save_blank_figure)


def list_label_faults(draw):
    """Return the labels that leave the figure, and the pairs of labels that overlap."""
    with style.context(["default", STYLE]):
        figure, labels = draw(), []

        def record_label(text, renderer):
            if text.get_visible() and text.get_text().strip():
                labels.append((text.get_text(), Text.get_window_extent(text, renderer).padded(-1)))

        FigureCanvasAgg(figure)
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Text, "draw", record_label)
            figure.draw_without_rendering()
        assert len(labels) > 5
    clipped = [name for name, box in labels if figure.bbox.count_contains(box.corners()) < 4]
    return clipped + [(a, b) for (a, x), (b, y) in combinations(labels, 2) if x.overlaps(y)]
