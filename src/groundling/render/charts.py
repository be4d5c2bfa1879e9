"""The geometry of small line charts, which a template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 320, 230
LEFT, RIGHT, TOP, BOTTOM = 42, 304, 10, 188


@dataclass(frozen=True)
class Axis:
    """Ticks at round numbers, laid out from `start` to `end` in the chart's units."""

    title: str
    ticks: list[float]
    start: float
    end: float
    percent: bool

    def place(self, value: float) -> float:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + fraction * (self.end - self.start), 1)

    def label(self, value: float) -> str:
        return f"{100 * value:g}%" if self.percent else f"{value:,g}"


@dataclass(frozen=True)
class Series:
    """`style` is a CSS class. With `counts`, the points are dots of those sizes, not a line."""

    name: str
    style: str
    points: Sequence[tuple[float, float]]
    counts: Sequence[int] = ()


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: Sequence[Series]
    width: int = WIDTH
    height: int = HEIGHT


def chart(
    series: Sequence[Series],
    x_title: str,
    y_title: str,
    *,
    x_percent: bool = False,
    y_percent: bool = False,
) -> Chart | None:
    """A chart that holds every point, or None if there is none."""
    points = [point for one in series for point in one.points]
    if not points:
        return None
    xs, ys = zip(*points, strict=True)
    return Chart(
        Axis(x_title, round_ticks(1 if x_percent else max(xs)), LEFT, RIGHT, x_percent),
        Axis(y_title, round_ticks(1 if y_percent else max(ys)), BOTTOM, TOP, y_percent),
        [one for one in series if one.points],
    )


def round_ticks(highest: float) -> list[float]:
    """At most six round numbers, from 0 to at least `highest`."""
    highest = highest if highest > 1e-9 else 1.0
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if 5 * unit * factor >= highest)
    return [index * step for index in range(math.ceil(highest / step - 1e-9) + 1)]
