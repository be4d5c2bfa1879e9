from dataclasses import replace

import numpy as np
import torch

from groundling import Answer, Scene
from groundling.models.nes.conjunctive.explaining import explain
from groundling.render.page import answer_page
from groundling.render.terminal import answer_text
from groundling.runtime.explanation import Asked
from tests.models.nes.batches import SIZES, random_batch, random_model


def test_a_variable_bound_to_a_cell_is_shown_as_that_part_of_its_region():
    batch = replace(random_batch(0, [2], [3]), cells=torch.randn(1, 2, 4, SIZES.event).double())
    with torch.no_grad():
        reading = random_model("nes", 0).read(batch)
    # After the 2 regions and the first one's 4 cells comes the second one's lower left.
    reading.log_scores[0, 1, 2 + 4 + 2] = 0
    scene = Scene(images=[np.zeros((8, 8, 3), np.uint8)] * 2)
    explanation = explain(reading, Asked("a b c", ["a", "b", "c"], [], scene, grid=2))
    assert explanation.tree.bindings == {"e1": 1, "e2": 1}
    assert explanation.tree.parts == {"e2": (0, 0.5, 0.5, 1)}
    answer = Answer(None, None, 1, [0.1, 0.9], None, None, [], explanation=explanation)
    assert "e2 = region 1, row 2 column 1" in answer_text(answer, "find")
    assert "left:0.0%;top:50.0%;width:50.0%;height:50.0%" in answer_page(answer, "find")
