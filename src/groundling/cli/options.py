"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    Path, typer.Argument(help="A .jsonl file, a table, or a folder that holds examples.jsonl.")
]
Model = Annotated[Path, typer.Argument(help="A model folder, as written by `train`, or `english`.")]
Out = Annotated[Path, typer.Option("--out", help="The folder to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing output.")]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, help="The random seed.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Detector = Annotated[
    str | None,
    typer.Option(help="A hub name or folder of a model that finds boxes where none are given."),
]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Let a model of an outside class import and run it.")
]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:N, mps, or auto for a GPU if present.")]
Strict = Annotated[
    bool, typer.Option("--strict", help="Exit with 3 if an answer has doubts. It is still written.")
]
DOUBTED = 3
"""The exit code that --strict gives."""
Coco = Annotated[Path | None, typer.Option(help="Also write the referents as a COCO file.")]
Draw = Annotated[
    Path | None, typer.Option(help="Also write each picture, with its referents, to this folder.")
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="coco, cvat, voc, yolo, labelme, label-studio, pictures or dataset.",
        show_default="as its files show",
    ),
]
Images = Annotated[
    Path | None, typer.Option(help="The pictures' folder, if they are not beside the source.")
]
Pragmatic = Annotated[
    float | None,
    typer.Option(
        metavar="RATIONALITY",
        help="Choose referents as a pragmatic listener, to a speaker this rational (try 1).",
    ),
]
