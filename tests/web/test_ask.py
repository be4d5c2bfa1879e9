import httpx

from groundling import Grounder
from groundling.web.bodies import AskReply
from tests.inference.trays import HOLDING, mixed_rows, trays


def test_a_question_is_answered_from_the_parents_that_were_sent(serve):
    rows, scene = list(mixed_rows(12)), trays(1, 2)
    grounder = Grounder.train(rows, model=HOLDING, config={"steps": 2})
    with httpx.Client(base_url=serve(grounder, rows), trust_env=False, timeout=60) as client:

        def ask(**fields):
            return client.post("ask", json={"text": "how many ?", **fields})

        reply = ask(objects=scene.objects, parents=scene.parents).json()
        assert (AskReply(**reply).answer, reply["question"]) == (3, "ask")
        assert ask(objects=scene.objects).json()["answer"] == 0
        assert ask(scene=reply["scene"], parents=[None, 0, None, None, None]).json()["answer"] == 1
        assert ask(scene=reply["scene"]).json()["answer"] == 3
        assert "cycle" in ask(scene=reply["scene"], parents=[1, 0, 0, 0, 0]).json()["detail"]
        assert client.get("health").json()["questions"] == ["verify", "find", "ask"]
        sentences = client.get("scenes/0").json()["sentences"]
        assert [one["question"] for one in sentences] == ["verify", "find", "ask", "ask"]
