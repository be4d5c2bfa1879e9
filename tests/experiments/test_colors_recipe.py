import csv
import json

from tests.formats.test_colors import row


def write_corpus(folder, games, role):
    rows = [
        row(game, number, text, role, clicked=240 if number == 0 else 120)
        for game in games
        for number, text in enumerate(["dark green", "light green", "green", "not red"])
    ]
    folder.mkdir()
    with (folder / "filteredCorpus.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def test_the_recipe_scores_listeners_beside_people(cli, tmp_path):
    command = ["reproduce", "colors", "--quick", "--out", tmp_path / "runs", "--jobs", 1]
    assert "--data FOLDER" in cli(*command).err
    write_corpus(tmp_path / "en", ["1124-1", "a", "b", "2641-2"], "speaker")
    write_corpus(tmp_path / "zh", list("abcdef"), "演说者")
    done = cli(*command, "--data", tmp_path, "--only", "nes,poe,no-text,chinese", "--json")
    result = json.loads(done.out)
    english, chinese, antonyms = result["tables"]
    listeners = ["nes", "nes, pragmatic", "poe", "no-text", "people"]
    assert [cells[0] for cells in english["rows"]] == listeners
    assert english["rows"][-1][1] == chinese["rows"][-1][1] == "75.0"
    assert "of 8 rounds" in chinese["title"]
    assert [cells[0] for cells in antonyms["rows"]] == ["dark, light"]
    assert 1 <= result["data"]["no-text-100"]["no-text"]["perplexity"] <= 3.1
    assert (tmp_path / "runs" / "colors-quick" / "antonyms.png").stat().st_size
