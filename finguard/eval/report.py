"""Tables and plots, rendered as plain text or as one self-contained HTML page."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from finguard.eval.calibration import ReliabilityBin
from finguard.eval.significance import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TEMPLATE_PATH = Path(__file__).with_name("report.html.jinja")


@dataclass(frozen=True)
class Table:
    """A titled table of formatted cells."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def format_text(self) -> str:
        """Format the table as plain text with aligned columns."""
        rows = [self.header, *self.rows]
        column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, column_widths, strict=True)).rstrip() for row in rows)
        return "\n".join([self.title, *(f"  {line}" for line in lines)])


@dataclass(frozen=True)
class Plot:
    """A titled SVG image."""

    title: str
    svg: bytes

    @property
    def data_url(self) -> str:
        """The image as a `data:` URL."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


def render_report(title: str, sections: Sequence[Table | Plot]) -> str:
    """Render an HTML page. All text is escaped, because cells quote users' queries and documents."""
    import jinja2  # Every command imports this module, and only reports need Jinja2.

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(_TEMPLATE_PATH.read_text("utf-8")).render(title=title, sections=sections)


def create_bar_plot(title: str, estimates: Mapping[str, Estimate]) -> Plot:
    """Plot values in [0, 1] as horizontal bars, with their confidence intervals."""
    figure, axes = _create_figure(6.5, 1 + 0.4 * len(estimates))
    values = [estimate.value for estimate in estimates.values()]
    lower_errors = [max(0, estimate.value - estimate.low) for estimate in estimates.values()]
    upper_errors = [max(0, estimate.high - estimate.value) for estimate in estimates.values()]
    axes.barh(list(estimates), values, xerr=[lower_errors, upper_errors], color="#10b981", capsize=3)
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
    return _render_plot(title, figure)


def create_curve_plot(
    title: str, x_label: str, y_label: str, curves: Mapping[str, tuple[ArrayLike, ArrayLike]]
) -> Plot:
    """Plot named curves, each given as its x values and y values."""
    figure, axes = _create_figure(6.5, 4)
    for name, (x_values, y_values) in curves.items():
        axes.plot(x_values, y_values, label=name)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.legend(frameon=False)
    return _render_plot(title, figure)


def create_reliability_plot(bins: Sequence[ReliabilityBin]) -> Plot:
    """Plot accuracy against confidence, with the diagonal of perfect calibration."""
    figure, axes = _create_figure(4.5, 4)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot([bin_.confidence for bin_ in bins], [bin_.accuracy for bin_ in bins], "o-", color="#059669")
    axes.set(xlabel="Mean confidence", ylabel="Accuracy")
    return _render_plot("Calibration", figure)


def _create_figure(width_inches: float, height_inches: float) -> tuple[Figure, Axes]:
    from matplotlib.figure import Figure  # Slow to import, and only reports need it.

    figure = Figure(figsize=(width_inches, height_inches), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _render_plot(title: str, figure: Figure) -> Plot:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return Plot(title, buffer.getvalue())
