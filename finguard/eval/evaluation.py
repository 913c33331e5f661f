"""The result of an evaluation, and its output as JSON, text, HTML and TREC runs."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from finguard.errors import InputError
from finguard.eval.ranking_metrics import Run, format_trec_run
from finguard.eval.report import Plot, Table, render_report


@dataclass(frozen=True)
class Evaluation:
    """The result of an evaluation.

    Attributes:
        title: The heading of the HTML report.
        metrics: FinGuard's headline metrics, by name.
        details: All other results. Each nested value is JSON data, or has a `to_dict` method.
        tables: The summary, for both the text and the HTML report.
        appendix: Builds the sections that only the HTML report has. It is lazy because plotting is slow.
        runs: The ranked document ids of each system.
    """

    title: str
    metrics: dict[str, float]
    details: dict[str, Any]
    tables: list[Table]
    appendix: Callable[[], list[Table | Plot]]
    runs: Mapping[str, Run] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of `results.json`."""
        document = json.dumps(
            {"metrics": self.metrics, **self.details}, default=lambda value: value.to_dict()
        )
        results: dict[str, Any] = json.loads(document)
        return results

    def text(self) -> str:
        """Format the summary tables as plain text."""
        return "\n\n".join(table.format_text() for table in self.tables)

    def render_html(self) -> str:
        """Render the summary and the appendix as a self-contained HTML page."""
        return render_report(self.title, [*self.tables, *self.appendix()])

    def save(self, folder: Path | str) -> None:
        """Write `results.json`, `report.html` and a TREC run for each system to the directory `folder`."""
        output_directory = Path(folder)
        contents_by_name = {
            "results.json": json.dumps(self.to_dict(), ensure_ascii=False, indent=2),
            "report.html": self.render_html(),
        }
        for system_name, run in self.runs.items():
            contents_by_name[f"{system_name}.trec"] = "\n".join(format_trec_run(run, system_name))
        try:
            output_directory.mkdir(parents=True, exist_ok=True)
            for file_name, content in contents_by_name.items():
                (output_directory / file_name).write_text(f"{content}\n", "utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot write the report to {output_directory}: {error.strerror}.",
                code="report_write_failed",
                directory=str(output_directory),
            ) from error

    def check_thresholds(self, minimums: Mapping[str, float], maximums: Mapping[str, float]) -> list[str]:
        """Return a message for each metric that is below its minimum or above its maximum."""
        if unknown_names := sorted({*minimums, *maximums} - self.metrics.keys()):
            raise InputError(
                f"The metric {unknown_names[0]!r} was not measured. Choose from: {', '.join(self.metrics)}.",
                code="metric_not_measured",
                metric=unknown_names[0],
            )
        violations = [
            (name, "below", bound) for name, bound in minimums.items() if self.metrics[name] < bound
        ]
        violations += [
            (name, "above", bound) for name, bound in maximums.items() if self.metrics[name] > bound
        ]
        return [f"{name} is {self.metrics[name]:.4f}, {side} {bound:g}." for name, side, bound in violations]
