"""`fanboard verifier`: measure a model before trusting it with a board."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fanboard.cli.output import json_option, say, say_json

if TYPE_CHECKING:
    from verifier.eval.measuring import ErrorCounts, Report


@click.group()
def verifier() -> None:
    """Measure the model that verifies notes."""


@verifier.command("eval")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--misses", is_flag=True, help="Also list the notes that got a wrong verdict, or none.")
@json_option
def evaluate_model(file: Path | None, misses: bool, as_json: bool) -> None:
    """Count false admits and false rejects on labelled notes.

    The model is FANBOARD_SUMMARY_MODEL, or else the small gate. FILE is JSON Lines, each with type, content,
    admit (true or false) and optionally source, the text that a ref would point to. Without FILE, the
    bundled sets are used.
    """
    from fanboard_domain.board.verdicts import SMALL_GATE, SummaryModel
    from fanboard_domain.settings import Settings
    from fanboard_llm.gate.base import fetch
    from verifier.eval.labelled import SAMPLES, read_labelled
    from verifier.eval.measuring import evaluate
    from verifier.judge import warm_up

    sets = {path.name: read_labelled(path) for path in ([file] if file else SAMPLES)}
    model = Settings.read(os.environ).default_model or SummaryModel(name=SMALL_GATE)
    if model.is_small_gate:
        fetch(_remark)
        _remark(f"Loading {model.name}.")
    warm_up(model)
    reports = []
    for name, notes in sets.items():
        hidden = not sys.stderr.isatty()
        with click.progressbar(length=len(notes), label=name, file=sys.stderr, hidden=hidden) as bar:
            reports.append(evaluate(model, name, notes, bar.update))
        if not as_json:
            _show(model.name, reports[-1], with_misses=misses)
    if as_json:
        say_json({"model": model.name, "sets": reports})


def _remark(line: str) -> None:
    click.echo(line, err=True)


def _show(model: str, report: "Report", *, with_misses: bool) -> None:
    say(f"{report.file}, judged by {model} in {report.seconds_per_note:.3g} s a note")
    say(f"{'':8}{'False admits':>18}{'False rejects':>18}{'No verdict':>13}")
    for kind, tally in report.by_type.items():
        say(_row(kind, tally))
    say(_row("All", report.total))
    for miss in report.misses if with_misses else ():
        say(f"line {miss.line}, {miss.type}, {miss.verdict}: {miss.content}")
    say()


def _row(title: str, tally: "ErrorCounts") -> str:
    admits, rejects = _share(tally.false_admits, tally.bad), _share(tally.false_rejects, tally.good)
    return f"{title:8}{admits:>18}{rejects:>18}{tally.no_verdict:>13}"


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} {f'({part / whole:.0%})':>6}" if whole else "-"
