"""An answer in the terminal. Users' text is always a `Text`, so Rich never reads it as markup."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageOps
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from groundling.data.images import load_image
from groundling.data.schema import Box, Scene
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.render import steps, summary
from groundling.render.half_blocks import Outline, half_block_picture
from groundling.render.marks import region_marks
from groundling.render.summary import printable
from groundling.runtime.explanation import Exists, Explanation, Predicate, Step

_TONES = {"yes": "bold green", "no": "bold red", "several": "bold yellow", "answer": "bold cyan"}
_PICTURE_COLUMNS = 36
_BAR_CELLS = 10
_ASCII = str.maketrans("✓✗≡∃∧¬⊤━─←→★“”…", 'vx=E&~T#.<>*"".')


def answer_view(answer: Answer, question: Question) -> RenderableType:
    """For `Console.print`. A terminal with colour also gets a small picture."""
    return _AnswerView(answer, question)


def answer_text(answer: Answer, question: Question) -> str:
    """The same view as plain text."""
    buffer = io.StringIO()
    console = Console(file=buffer, width=100, color_system=None, force_jupyter=False)
    console.print(answer_view(answer, question))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


@dataclass(frozen=True)
class _AnswerView:
    answer: Answer
    question: Question

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        colour = console.color_system in ("256", "truecolor") and not console.no_color
        with_picture = colour and not options.ascii_only
        blocks = self._blocks(min(_PICTURE_COLUMNS, options.max_width) if with_picture else 0)
        spaced = [part for block in blocks for part in (Text(), block)][1:]
        for segment in console.render(Group(*spaced), options):
            if options.ascii_only:
                encoded = segment.text.translate(_ASCII).encode(options.encoding, "replace")
                segment = Segment(encoded.decode(options.encoding), segment.style)
            yield segment

    def _blocks(self, picture_columns: int) -> Iterator[RenderableType]:
        answer, explanation = self.answer, self.answer.explanation
        if answer.doubts:
            title = f"{summary.MARKS['doubt']} {summary.CANT_TELL.title}"
            reasons = (Text(printable(reason), "yellow") for reason in summary.reasons(answer))
            yield Group(Text(title, "bold yellow"), *reasons)
        if not summary.has_guess(answer):
            return
        yield Group(*self._opening())
        if explanation is not None:
            chosen = summary.chosen_regions(answer, self.question)
            if picture_columns and (picture := _picture(explanation, chosen, picture_columns)):
                yield picture
            if isinstance(tree := explanation.tree, Exists):
                yield Group(_logical_form(explanation), *_bindings(explanation, tree))
                yield _word_table(explanation, tree)
            else:
                yield _step_table(tree)
                yield Group(*_marked_regions(explanation), _logical_form(explanation))
        if candidates := summary.leading_candidates(answer, self.question):
            yield _candidate_table(candidates)
        if explanation is not None and explanation.alternatives:
            yield Group(Text("Nearest other assignments", "bold"), _alternatives(explanation))
        if notes := summary.notes(answer):
            yield Text(" ".join(notes), "dim")

    def _opening(self) -> Iterator[Text]:
        headline = summary.headline(self.answer, self.question)
        title = f"{summary.MARKS[headline.tone]} {printable(headline.title)}"
        lead, style = ("Best guess: ", "") if self.answer.doubts else ("", _TONES[headline.tone])
        yield Text.assemble(lead, (title, style), "  ", (headline.detail, "dim"))
        if (explanation := self.answer.explanation) is not None:
            yield Text(printable(explanation.text))
            if isinstance(explanation.tree, Step) and (reason := steps.reason(explanation.tree)):
                yield Text(printable(reason))
            if (word := summary.failing_word(explanation)) is not None:
                blame = f"“{printable(word.word)}” {summary.failure(explanation, word)}"
                yield Text(blame, "red")
        if unknown := summary.unmentioned_words(self.answer):
            yield Text(f"Unknown words: {printable(', '.join(unknown))}", "yellow")


def _colour(explanation: Explanation, variable: str) -> str:
    return summary.VARIABLE_COLOURS[summary.variable_indices(explanation).get(variable, 0)]


def _variable(explanation: Explanation, name: str) -> Text:
    return Text.assemble((name, f"#000000 on {_colour(explanation, name)}"))


def _logical_form(explanation: Explanation) -> Text:
    return Text(printable(explanation.logical_form), "bold")


def _bindings(explanation: Explanation, tree: Exists) -> Iterator[Text]:
    scene = explanation.scene
    for name, region in tree.bindings.items():
        label = printable(summary.region_label(scene, region))
        label += summary.part_label(tree.parts, name)
        detail = "" if region is None else printable(_region_detail(scene, region))
        yield Text.assemble(_variable(explanation, name), f" = {label}  ", (detail, "dim"))


def _marked_regions(explanation: Explanation) -> Iterator[Text]:
    scene, marks = explanation.scene, list(region_marks(explanation).items())
    for region, mark in marks[: steps.SHOWN_REGIONS]:
        label = summary.region_label(scene, region)
        if scene.parents and (holder := scene.parents[region]) is not None:
            label += f", held by {holder}"
        yield Text.assemble(
            (mark.label, f"#000000 on {mark.colour}"),
            f": {printable(label)}  ",
            (printable(_region_detail(scene, region)), "dim"),
        )
    if rest := marks[steps.SHOWN_REGIONS :]:
        yield Text(f"and {len(rest)} more", "dim")


def _region_detail(scene: Scene, region: int) -> str:
    if scene.boxes is not None:
        return f"[{', '.join(f'{corner:.0f}' for corner in scene.boxes[region])}]"
    if scene.objects is not None:
        attributes = scene.objects[region].items()
        return ", ".join(f"{name} {summary.attribute_text(value)}" for name, value in attributes)
    return ""


def _table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    return table


def _bar(score: float | None, style: str = "") -> Text:
    if score is None:
        return Text()
    filled = round(_BAR_CELLS * score)
    return Text.assemble(
        (f"{score:.2f} {'━' * filled}", style), ("─" * (_BAR_CELLS - filled), "dim")
    )


def _word_table(explanation: Explanation, tree: Exists) -> Table:
    table = _table("word", "score", "reads", "regions", "")
    for word in explanation.words:
        fails = word.position == explanation.failing_word
        style = "bold red" if fails else "" if word.arguments else "dim"
        regions = (tree.bindings.get(name) for name in word.arguments)
        table.add_row(
            Text(printable(word.word), style),
            _bar(word.score, style),
            Text(" ").join(_variable(explanation, name) for name in word.arguments),
            Text(", ".join("none" if region is None else str(region) for region in regions)),
            _remarks(word, fails),
        )
    return table


def _step_table(tree: Step) -> Table:
    table = _table("", "step", "gives")
    for line in steps.lines(tree):
        wording = Text()
        for piece in line.wording:
            text = f"“{printable(piece.text)}”" if piece.kind == "word" else piece.text
            wording.append(text, "" if piece.kind == "plain" else "bold")
        table.add_row(Text(line.letter, "bold"), wording, Text("; ").join(_outcomes(line)))
    return table


def _outcomes(line: steps.Line) -> Iterator[Text]:
    if line.result:
        style = "bold" if line.truth is None else _TONES["yes" if line.truth else "no"]
        score = "" if line.step.score is None else f" {line.step.score:.2f}"
        yield Text.assemble((printable(line.result), style), (score, "dim"))
    for group in line.groups:
        regions = [steps.regions_text(group.regions)] if group.regions else []
        yield Text(": ".join(filter(None, [group.title, *regions])) or "nothing")


def _remarks(word: Predicate, fails: bool) -> Text:
    remarks = [
        (fails, Text("← fails", "bold red")),
        (word.negated, Text("negated")),
        (not word.known, Text("unknown", "yellow")),
    ]
    return Text(", ").join(remark for applies, remark in remarks if applies)


def _candidate_table(candidates: list[summary.Candidate]) -> Table:
    with_fits = candidates[0].fit is not None
    table = _table("candidate", "best choice", *["fits"] * with_fits)
    for candidate in candidates:
        table.add_row(
            Text(f"region {candidate.region}{' ★' * candidate.chosen}"),
            _bar(candidate.probability),
            *[_bar(candidate.fit)] * with_fits,
        )
    return table


def _alternatives(explanation: Explanation) -> Table:
    variables = list(summary.variable_indices(explanation))
    table = _table(*variables, "score", "weakest word")
    for other in summary.assignments(explanation)[1:]:
        table.add_row(
            *(_bound(other, name) for name in variables),
            _bar(other.score),
            Text(f"{printable(other.weakest_word or '')} {other.weakest_score:.2f}"),
        )
    return table


def _bound(assignment: summary.Assignment, variable: str) -> Text:
    region = assignment.bindings.get(variable)
    part = summary.part_label(assignment.parts, variable)
    return Text("none" if region is None else f"{region}{part}")


def _picture(explanation: Explanation, chosen: list[int], columns: int) -> Text | None:
    scene = explanation.scene
    outlines = {region: Outline(f"★{region}", "#ffffff") for region in chosen}
    for region, mark in region_marks(explanation).items():
        # A role's name is too long for so small a picture: the list below it has the same colours.
        label = mark.label if isinstance(explanation.tree, Exists) else str(region)
        outlines[region] = Outline(label + "★" * (region in chosen), mark.colour)
    if scene.image is not None:
        return half_block_picture(load_image(scene.image), scene.boxes or (), outlines, columns)
    if scene.images:
        sheet, boxes = _side_by_side([load_image(image) for image in scene.images])
        return half_block_picture(sheet, boxes, outlines, columns)
    return None


def _side_by_side(images: list[Image.Image]) -> tuple[Image.Image, list[Box]]:
    side, gap, across = 64, 8, min(len(images), 4)
    step, down = side + gap, -(-len(images) // across)
    sheet = Image.new("RGB", (across * step + gap, down * step + gap))
    boxes: list[Box] = []
    for index, image in enumerate(images):
        x, y = gap + index % across * step, gap + index // across * step
        sheet.paste(ImageOps.pad(image, (side, side)), (x, y))
        boxes.append((x, y, x + side, y + side))
    return sheet, boxes
