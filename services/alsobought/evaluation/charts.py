"""Small charts as inline SVG."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from alsobought.evaluation.html import Html, tag

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_WIDTH, _RIGHT, _ROW = 520, 490, 18
_CHARACTER = 7
_LONGEST_LABEL = 26


class Bar(NamedTuple):
    value: float
    low: float | None = None
    """With `high`, an interval drawn across the bar's end."""
    high: float | None = None


class _Axis(NamedTuple):
    ticks: list[float]
    start: float
    stop: float
    log: bool

    def at(self, value: float) -> float:
        ends = (value, self.ticks[0], self.ticks[-1])
        place, first, last = map(math.log, ends) if self.log else ends
        return round(self.start + (place - first) / (last - first) * (self.stop - self.start), 1)


def line_chart(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float]]],
    x_label: str,
    y_label: str,
    *,
    log_x: bool = False,
    log_y: bool = False,
    joined: bool = True,
) -> Html:
    """Each series is its (x, y) points, in drawing order; unjoined, they are a scatter plot."""
    legend, top = _legend(series)
    bottom, points = top + 210, [point for own in series.values() for point in own]
    across = _axis((x for x, _ in points), 70, _RIGHT, log_x)
    up = _axis((y for _, y in points), bottom, top, log_y)
    marks = [*legend, *_x_grid(across, top, bottom)]
    for tick in up.ticks:
        marks.append(_line(across.start, up.at(tick), _RIGHT, up.at(tick)))
        marks.append(_text(_number(tick), across.start - 6, up.at(tick) + 4, "end"))
    marks.append(_text(x_label, (across.start + _RIGHT) / 2, bottom + 34))
    marks.append(tag("g", _text(y_label, -(top + bottom) / 2, 14), transform="rotate(-90)"))
    for (name, own), colour in zip(series.items(), cycle(_COLOURS)):
        shown = [(x, y) for x, y in own if (x > 0 or not log_x) and (y > 0 or not log_y)]
        if joined:
            path = " ".join(f"{across.at(x)},{up.at(y)}" for x, y in shown)
            marks.append(tag("polyline", points=path, fill="none", stroke=colour, stroke_width=2))
        for x, y in shown:
            hint = tag("title", f"{name}: {_number(x)}, {_number(y)}")
            marks.append(tag("circle", hint, cx=across.at(x), cy=up.at(y), r=2.5, fill=colour))
    return _chart(title, bottom + 42, marks)


def bar_chart(title: str, groups: Mapping[str, Mapping[str, float | Bar]]) -> Html:
    """Horizontal bars: each group holds a value for some of the series."""
    bars = {
        group: {name: bar if isinstance(bar, Bar) else Bar(bar) for name, bar in own.items()}
        for group, own in groups.items()
    }
    names = dict.fromkeys(name for own in bars.values() for name in own)
    colours = dict(zip(names, cycle(_COLOURS)))
    legend, top = _legend(names)
    left = 14 + _CHARACTER * max((len(_shorten(group)) for group in bars), default=0)
    ends = (end for own in bars.values() for bar in own.values() for end in bar if end is not None)
    across, marks, y = _axis(ends, left, _RIGHT - 30, False), [], top + 4
    for group, own in bars.items():
        marks.append(_text(_shorten(group), left - 8, y + _ROW * len(own) // 2 + 3, "end"))
        for name, bar in own.items():
            marks += _bar(bar, across, y, colours[name])
            y += _ROW
        y += 8
    return _chart(title, y + 24, [*legend, *_x_grid(across, top, y), *marks])


def _bar(bar: Bar, across: _Axis, y: int, colour: str) -> Iterator[Html]:
    start, end = sorted((across.at(0), across.at(bar.value)))
    yield tag("rect", x=start, y=y, width=round(end - start, 1), height=_ROW - 3, fill=colour)
    if bar.low is not None and bar.high is not None:
        yield _line(across.at(bar.low), y + 7.5, across.at(bar.high), y + 7.5, "#1c2430")
        end = max(end, across.at(bar.high))
    yield _text(_number(bar.value), end + 4, y + 12, "start")


def _axis(values: Iterable[float], start: float, stop: float, log: bool) -> _Axis:
    """Round ticks around the values; a linear axis includes zero."""
    if log:
        powers = [math.log10(value) for value in values if value > 0] or [0]
        first = math.floor(min(powers))
        last = max(math.ceil(max(powers)), first + 1)
        return _Axis([10.0**power for power in range(first, last + 1)], start, stop, log)
    ends = [0, *values]
    least, most = min(ends), max(ends) if any(ends) else 1
    unit = 10.0 ** math.floor(math.log10((most - least) / 6))
    step = next(unit * times for times in (1, 2, 5, 10) if (most - least) / (unit * times) <= 6)
    steps = range(math.floor(least / step), math.ceil(most / step) + 1)
    return _Axis([step * number for number in steps], start, stop, log)


def _x_grid(across: _Axis, top: float, bottom: float) -> Iterator[Html]:
    for tick in across.ticks:
        yield _line(across.at(tick), top, across.at(tick), bottom)
        yield _text(_number(tick), across.at(tick), bottom + 16)


def _legend(names: Iterable[str]) -> tuple[list[Html], int]:
    """The legend's marks, and where the plot can start under it."""
    marks, x, y = [], 0, 36
    for name, colour in zip(names, cycle(_COLOURS)):
        width = 26 + _CHARACTER * len(name)
        if x and x + width > _WIDTH:
            x, y = 0, y + _ROW
        marks.append(tag("rect", x=x, y=y - 10, width=11, height=11, fill=colour))
        marks.append(_text(name, x + 15, y, "start"))
        x += width
    return marks, y + 16


def _chart(title: str, height: int, marks: list[Html]) -> Html:
    heading = tag("text", title, x=0, y=14, class_="title")
    box = f"0 0 {_WIDTH} {height}"
    return tag("svg", heading, *marks, viewBox=box, role="img", aria_label=title)


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = "#e0e4ea") -> Html:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Html:
    return tag("text", text, x=x, y=y, text_anchor=anchor)


def _shorten(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else "…" + label[1 - _LONGEST_LABEL :]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
