"""The regions that an explanation points to, each with a label and a colour for the picture."""

from collections.abc import Iterator
from dataclasses import dataclass

from groundling.render import steps
from groundling.render.summary import VARIABLE_COLOURS, variable_indices
from groundling.runtime.explanation import Exists, Explanation

# Places in `VARIABLE_COLOURS`.
_PICKED, _RIVAL, _OTHER, _EXCEPTION = range(4)
_MOST_TELLING_FIRST = (_EXCEPTION, _PICKED, _RIVAL, _OTHER)


@dataclass(frozen=True)
class Mark:
    label: str
    colour_index: int

    @property
    def colour(self) -> str:
        return VARIABLE_COLOURS[self.colour_index]


def region_marks(explanation: Explanation | None) -> dict[int, Mark]:
    """A region with several roles shows the most telling, and then that of the latest step."""
    if explanation is None:
        return {}
    tree = explanation.tree
    if isinstance(tree, Exists):
        colours = variable_indices(explanation)
        return {
            region: Mark(name, colours[name])
            for name, region in tree.bindings.items()
            if region is not None and name not in tree.parts
        }
    lines = steps.lines(tree)[::-1]
    counts = sum(line.step.operator == "quantified" for line in lines)
    roles = [role for line in lines for role in _roles(line, name_the_step=counts > 1)]
    marks: dict[int, Mark] = {}
    for mark, regions in sorted(roles, key=lambda r: _MOST_TELLING_FIRST.index(r[0].colour_index)):
        for region in regions:
            marks.setdefault(region, mark)
    return marks


def _roles(line: steps.Line, name_the_step: bool) -> Iterator[tuple[Mark, tuple[int, ...]]]:
    step = line.step

    def members_of(operand: steps.Line, colour_index: int) -> tuple[Mark, tuple[int, ...]]:
        return Mark(f"in {operand.letter}", colour_index), operand.step.members

    match step.operator:
        case "quantified" | "how-many" if not steps.only_ranks(step):
            label = f"counted for {line.letter}" if name_the_step else "counted"
            yield Mark(label, _PICKED), steps.counted(step)
            yield Mark(steps.exception_name(step), _EXCEPTION), step.counterexamples
        case "counts-compared":
            yield from map(members_of, line.operands, (_PICKED, _RIVAL))
        case "which":
            yield Mark("asked about", _PICKED), step.operands[0].members
        case "ranked":
            yield Mark(steps.place_of(step), _PICKED), step.members
            yield Mark("rival", _RIVAL), step.rivals
            yield from (members_of(landmarks, _OTHER) for landmarks in line.operands[1:])
        case "compared":
            yield members_of(line.operands[0], _OTHER)
            yield Mark("rival", _RIVAL), step.operands[1].members
        case "related" if step.operands[0].operator != "anything":
            yield members_of(line.operands[0], _OTHER)
