"""The choices that each operator leaves to its words, and which way they lean before learning."""

from itertools import accumulate

from groundling.models.nes.logic.moves import Operator

Prior = tuple[float, ...]

# A quantifier leans to "at least one", a share to "all", and a clause to "and".
_AT_LEAST = (-2.0, 2.0, 2.0)
_NO_EXCEPTIONS = (1.0, -1.0, 1.0, -1.0)
_SHARE = {"sides": (-1.0, 1.0, 1.0), "counted": (0.0, 0.0), "exceptions": _NO_EXCEPTIONS[:2]}
CUES: dict[Operator | None, dict[str, Prior]] = {
    Operator.COUNT: {"sides": _AT_LEAST},
    Operator.SHARE: _SHARE,
    Operator.SHARE_BACK: _SHARE,
    Operator.COMPARE: {"sides": (0.0, 0.0, 0.0)},
    Operator.RELATE: {
        "sides": _AT_LEAST,
        "counted": (1.5, 0.0, -1.0),
        "exceptions": _NO_EXCEPTIONS,
    },
    Operator.HOLDS: {
        "sides": _AT_LEAST,
        "counted": (1.5, -30.0, -1.0),
        "exceptions": _NO_EXCEPTIONS,
    },
    None: {"connective": (-1.5, -0.3, -0.3, 1.5)},  # before a clause
}
"""What context decides. Each operator has its own, so one in favour does not spoil the others."""
EXHAUSTIVE_PRIOR = (1.5, 0.0, -1.0)
"""Of what `HOLDS` counts, where its second choice may say that the holder has nothing else."""
FRACTION_PRIOR = (0.0, 0.0, 0.5, 0.0, 0.0, 0.5)
PLACE_PRIOR = (0.0, -1.0, -1.5, -2.0, -2.5, -3.0, -1.0, -1.5, -2.0, -2.5)

_WIDTHS = {(of, name): len(prior) for of, own in CUES.items() for name, prior in own.items()}
_ENDS = dict(zip(_WIDTHS, accumulate(_WIDTHS.values()), strict=True))
CUE_COUNT = sum(_WIDTHS.values())


def cue_columns(of: Operator | None, choice: str | None = None) -> slice:
    """Where an operator's cues are, or with None those of the connective."""
    names = [choice] if choice else [*CUES[of]]
    return slice(_ENDS[of, names[0]] - _WIDTHS[of, names[0]], _ENDS[of, names[-1]])


def numeral_prior(values: int) -> Prior:
    return tuple({0: -1.0, 1: 2.0}.get(value, -0.5 * max(value - 5, 0)) for value in range(values))
