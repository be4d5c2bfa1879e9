"""An answer as HTML, with no scripts and nothing to fetch."""

from dataclasses import asdict, replace

from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.render.marks import region_marks
from groundling.render.scene_art import SceneArt
from groundling.render.summary import chosen_regions
from groundling.render.templating import fill, stylesheet


def answer_page(answer: Answer, question: Question) -> str:
    """One self-contained file."""
    return fill("page.html", answer=answer, question=question, art=_art(answer))


def answer_fragment(answer: Answer, question: Question) -> str:
    """For a notebook: the styles reach nothing outside the fragment."""
    card = fill("card.html", answer=answer, question=question, art=_art(answer), with_scene=True)
    return f'<style>{stylesheet()}</style><div class="gl">{card}</div>'


def answer_card(answer: Answer, question: Question, art: SceneArt) -> str:
    """For the playground, which has the styles and shows a picture's boxes itself."""
    answer, with_scene = replace(answer, box_source=None), art.scene.image is None
    marks = {region: asdict(mark) for region, mark in region_marks(answer.explanation).items()}
    return fill(
        "card.html",
        answer=answer,
        question=question,
        art=art,
        with_scene=with_scene,
        for_script={"marks": marks, "chosen": chosen_regions(answer, question)},
    )


def scene_figure(art: SceneArt) -> str:
    return fill("figure.html", art=art)


def _art(answer: Answer) -> SceneArt | None:
    return None if answer.explanation is None else SceneArt(answer.explanation.scene)
