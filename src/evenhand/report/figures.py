"""What all plots share: their frame, and their way into a page."""

import io
import re
import warnings
from collections.abc import Iterable
from xml.etree import ElementTree

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evenhand.report import style
from evenhand.report.style import FAINT, INK, MUTED, PAPER
from evenhand.report.view import clipped

_WIDTH = 4.4  # inches: about a phone's width, so that text keeps its size there
_LONGEST_LABEL = 25
_VARIABLES = {
    colour: f"var(--{name.lower()})"
    for name, colour in vars(style).items()
    if name.isupper() and isinstance(colour, str)
}


class Picture(Figure):
    """A figure that a notebook shows although pyplot was never started."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def blank(height: float = 3.1) -> Axes:
    axes = Picture((_WIDTH, height), layout="constrained", facecolor=PAPER).add_subplot()
    axes.set_facecolor("none")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(FAINT)
    axes.tick_params(which="both", length=0, pad=5, labelcolor=MUTED)
    return axes


def label_rows(names: Iterable[str], row_height: float = 0.25) -> Axes:
    """Axes with one row for each name, from the top. Names are never read as mathtext."""
    labels = [clipped(name, _LONGEST_LABEL) for name in names]
    axes = blank(0.9 + row_height * len(labels))
    axes.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False, color=INK)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="x", color=FAINT, lw=0.6)
    return axes


def legend(axes: Axes) -> None:
    axes.figure.legend(
        loc="outside upper right",
        ncols=3,
        frameon=False,
        labelcolor=INK,
        handlelength=0.9,
        handletextpad=0.4,
        columnspacing=1.0,
        borderpad=0,
    )


def finished(axes: Axes, across: str | None = None, upward: str | None = None) -> Picture:
    axes.set_xlabel(across or axes.get_xlabel(), color=MUTED)
    axes.set_ylabel(upward or axes.get_ylabel(), color=MUTED)
    assert isinstance(axes.figure, Picture)
    return axes.figure


def inline_svg(figure: Figure, name: str, description: str) -> str:
    """Markup that scales with its box and takes its colours and its font from the page.

    `name` must be unique in the page, since it keeps the ids of two plots apart.
    """
    drawn = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib does not have.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(drawn, format="svg", transparent=True)
    root = ElementTree.fromstring(drawn.getvalue())
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if not child.tag.endswith(("metadata", "style"))]
    for element in root.iter():
        _adapt(element)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return ElementTree.tostring(root, "unicode")


def _adapt(element: ElementTree.Element) -> None:
    """HTML needs no namespaces. The text of labels is left alone."""
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    if len(element):
        element.text = None
    element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    if element.tag == "g":
        element.attrib.pop("id", None)
    if look := element.get("style"):
        look = re.sub(r"font-family:[^;]*;? ?", "", look)
        element.set("style", re.sub(r"#\w{6}", lambda c: _VARIABLES.get(c[0], c[0]), look))
