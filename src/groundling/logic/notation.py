"""Formulas written down: as JSON data, which can be read back, and as text for people."""

from typing import Any, get_args

from groundling.errors import GroundlingError
from groundling.logic import formulas
from groundling.logic.formulas import Formula, Quantifier, Sides, TruthTable

_OPERATORS: dict[str, Any] = {operator.__name__: operator for operator in get_args(Formula)}
_SIGNS = {
    formulas.FEWER: "<",
    formulas.AT_MOST: "<=",
    formulas.AS_MANY: "=",
    formulas.NOT_AS_MANY: "!=",
    formulas.AT_LEAST: ">=",
    formulas.MORE: ">",
    Sides(True, True, True): "<=>",
    Sides(False, False, False): "!<=>",
}
_SIDES = {sign: sides for sides, sign in _SIGNS.items()}
_CONNECTIVES = {
    formulas.BOTH: "&",
    formulas.EITHER: "|",
    formulas.EQUIVALENT: "<->",
    formulas.IMPLIES: "->",
    formulas.IMPLIED_BY: "<-",
}


def to_data(formula: Formula) -> dict[str, Any]:
    """The formula as JSON data: `op` names the class, and the other keys are its fields."""
    return {"op": type(formula).__name__, **_fields_to_data(formula)}


def _fields_to_data(node: Formula | Quantifier) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for name in node.__slots__:
        value = getattr(node, name)
        if isinstance(value, str | int):
            data[name] = value
        elif name == "parts":
            data[name] = [to_data(part) for part in value]
        elif name == "quantifier":
            data[name] = _fields_to_data(value)
        elif name == "sides":
            data[name] = _SIGNS[value]
        elif name == "table":
            data[name] = list(value)
        elif value is not None:
            data[name] = to_data(value)
    return data


def from_data(data: Any) -> Formula:
    """The formula that `to_data` wrote."""
    try:
        fields = dict(data)
        operator = _OPERATORS[fields.pop("op")]
        formula: Formula = operator(**_fields_from_data(fields))
    except (KeyError, TypeError, ValueError) as error:
        raise GroundlingError(f"{data!r:.80} is not a formula: {error!r}") from error
    return formula


def _fields_from_data(data: dict[str, Any]) -> dict[str, Any]:
    fields = dict(data)
    for name, value in fields.items():
        if name == "parts":
            fields[name] = tuple(map(from_data, value))
        elif name == "quantifier":
            fields[name] = Quantifier(**_fields_from_data(value))
        elif name == "sides":
            fields[name] = _SIDES[value]
        elif name == "table":
            fields[name] = TruthTable(*value)
        elif name not in ("name", "relation", "order", "attribute", "number", "out_of", "place"):
            fields[name] = from_data(value)
    return fields


def to_text(formula: Formula) -> str:
    """The formula on one line, as in `[>=1](square, above[=2](red & circle))`."""
    match formula:
        case formulas.Anything():
            return "*"
        case formulas.Is(name):
            return name
        case formulas.Not(things):
            return f"~{_operand(things)}"
        case formulas.And(parts):
            return " & ".join(map(_operand, parts)) or "*"
        case formulas.Or(parts):
            return " | ".join(map(_operand, parts)) or "~*"
        case formulas.Related(relation, quantifier, things):
            return f"{relation}{_quantifier(quantifier)}({to_text(things)})"
        case formulas.Compared(relation, landmarks, rivals):
            return f"{relation}({to_text(landmarks)}, {to_text(rivals)})"
        case formulas.Ranked(order, things, place, marks):
            origin = "" if marks is None else f", {to_text(marks)}"
            return f"{order}#{place}({to_text(things)}{origin})"
        case formulas.Quantified(quantifier, restrictor, scope):
            return f"{_quantifier(quantifier)}({to_text(restrictor)}, {to_text(scope)})"
        case formulas.CountsCompared(sides, first, second):
            return f"#({to_text(first)}) {_SIGNS[sides]} #({to_text(second)})"
        case formulas.Connected(table, one, other):
            return f"{_operand(one)} {connective_sign(table)} {_operand(other)}"
        case formulas.HowMany(things):
            return f"#({to_text(things)})?"
        case formulas.Which(attribute, things):
            return f"{attribute}({to_text(things)})?"


def sides_sign(sides: Sides) -> str:
    return _SIGNS[sides]


def connective_sign(table: TruthTable) -> str:
    return _CONNECTIVES.get(table) or "<" + "".join(str(int(row)) for row in table) + ">"


def _operand(formula: Formula) -> str:
    is_infix = isinstance(
        formula, formulas.And | formulas.Or | formulas.Connected | formulas.CountsCompared
    )
    return f"({to_text(formula)})" if is_infix else to_text(formula)


def _quantifier(quantifier: Quantifier) -> str:
    fraction = "" if quantifier.out_of is None else f"/{quantifier.out_of}"
    return f"[{_SIGNS[quantifier.sides]}{quantifier.number}{fraction}]"
