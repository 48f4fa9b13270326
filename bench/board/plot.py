"""The picture in docs/operating/performance.md: one bar for each throughput that was measured."""

from pathlib import Path

from bench.board.load import Figures
from bench.board.scaling import SLOTS

_LABELS = {
    "baseline": "Baseline: one call a note, in process",
    "throughput": "Fanboard: 256 writers, 8 boards",
    "one_board": "256 writers, one board",
    "overload": "2,560 writers, 80 boards",
}
_ROW, _LEFT, _BAR = 28, 270, 380


def plot(measured: dict[str, Figures], picture: Path) -> None:
    rates = {label: measured[part]["notes_a_second"] for part, label in _LABELS.items() if part in measured}
    for name, figures in measured.get("scaling", {}).items():
        rates[f"{SLOTS} model slots a worker, workers: {name.partition('_')[0]}"] = figures["notes_a_second"]
    shapes = ['<text x="12" y="24" font-weight="bold">Notes admitted a second, with a 300 ms model</text>']
    for row, (label, rate) in enumerate(rates.items(), 2):
        y, width = row * _ROW, round(_BAR * rate / max(rates.values()))
        colour = "#9aa0a6" if label == _LABELS["baseline"] else "#2f6fde"
        shapes += [
            f'<text x="{_LEFT - 8}" y="{y}" text-anchor="end">{label}</text>',
            f'<rect x="{_LEFT}" y="{y - 14}" width="{width}" height="18" fill="{colour}"/>',
            f'<text x="{_LEFT + width + 6}" y="{y}">{rate}</text>',
        ]
    size = f'width="{_LEFT + _BAR + 60}" height="{(len(rates) + 2) * _ROW}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    picture.write_text("\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"]))
