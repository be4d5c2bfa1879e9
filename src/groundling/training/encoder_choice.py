"""Which encoder suits the training scenes."""

import logging
from collections.abc import Sequence
from pathlib import Path

from groundling.data.images import load_image
from groundling.data.schema import Example
from groundling.encoders.boxes.proposals import propose_boxes
from groundling.encoders.regions.feature_files import FeatureFile
from groundling.encoders.regions.given import FEATURES_VARIABLE, file_in_use
from groundling.encoders.regions.objects import Field, FieldSurvey
from groundling.encoders.regions.pretrained import DEFAULT_ENCODER, PretrainedFeatures
from groundling.encoders.regions.specs import (
    CropEncoderSpec,
    EncoderSpec,
    FileEncoderSpec,
    ObjectEncoderSpec,
    PretrainedEncoderSpec,
)
from groundling.encoders.text.tokens import fold, tokenize
from groundling.encoders.text.vocabulary import is_peoples_own
from groundling.errors import GroundlingError
from groundling.files.reading import located
from groundling.runtime.inputs import place_of

logger = logging.getLogger(__name__)

_PICTURES_SAMPLED = 12


def choose_encoder(rows: Sequence[Example], name: str, grid: int) -> EncoderSpec:
    """`grid` is the side of each region's grid of cells, or 0 for none."""
    if (keyword := fold(name).strip()) in ("auto", "cnn") and not Path(name).exists():
        name = keyword
    is_file = Path(name).suffix.lower() in (".npy", ".npz", ".pkl", ".pickle", ".pt", ".pth")
    if rows[0].scene.objects is not None:
        if grid:
            raise _no_grid("scenes of `objects` have no pixels", "give pictures")
        if name != "auto":
            raise GroundlingError("scenes of `objects` have no pixels for an `encoder` to read")
        survey = FieldSurvey()
        for scene, index in {row.scene: index for index, row in enumerate(rows)}.items():
            with located(place_of(rows[index], index)):
                survey.add(scene.objects or ())
        held = any(parent is not None for row in rows for parent in row.scene.parents or ())
        fields = survey.fields()
        counted = _counted_fields(rows, fields) if held else ()
        return ObjectEncoderSpec(fields=fields, held=held, counted=counted)
    if grid and (name == "cnn" or is_file):
        raise _no_grid(f"the encoder {name} gives none", "leave `encoder` out")
    if is_file:
        return _file_spec(Path(name).expanduser().resolve())
    if name == "cnn" or (name == "auto" and not grid and _mostly_plain(rows)):
        return CropEncoderSpec()
    if name == "auto":
        name = DEFAULT_ENCODER
        reason = "need a feature grid" if grid else "look like photographs"
        logger.info(f"The pictures {reason}, so {name} will encode them")
    # A local folder must still be found when the model is used from another directory.
    features = PretrainedFeatures(Path(name).resolve() if Path(name).is_dir() else name)
    return PretrainedEncoderSpec(
        name=features.name,
        size=features.size,
        identity=features.identity,
        grid=grid,
        revision=features.revision,
    )


def _counted_fields(rows: Sequence[Example], fields: Sequence[Field]) -> tuple[str, ...]:
    """The categories in which held things differ, if people's own statements might count them."""
    texts = {row.text for row in rows if row.text and row.target is None}
    if not texts or not is_peoples_own(map(tokenize, texts)):
        return ()
    held = [
        thing
        for scene in {row.scene for row in rows}
        for thing, holder in zip(scene.objects or (), scene.parents or (), strict=False)
        if holder is not None
    ]
    names = (field.name for field in fields if field.categories)
    return tuple(name for name in names if len({thing.get(name) for thing in held}) > 1)


def _no_grid(cause: str, remedy: str) -> GroundlingError:
    return GroundlingError(
        f"this model reads the cells of a pretrained network's feature grid, but {cause}; "
        f"{remedy}, or use the model nes"
    )


def _file_spec(path: Path) -> FileEncoderSpec:
    if (other := file_in_use(path)) != path:
        raise GroundlingError(
            f"`encoder` is {path}, but {FEATURES_VARIABLE} would put {other} in its place; "
            f"unset {FEATURES_VARIABLE} to train"
        )
    features = FeatureFile(path)
    return FileEncoderSpec(path=str(path), size=features.size, sketches=features.sketches())


def _mostly_plain(rows: Sequence[Example]) -> bool:
    votes = []
    for index in range(0, len(rows), 1 + len(rows) // _PICTURES_SAMPLED):
        scene = rows[index].scene
        for source in (scene.images or ())[:1] if scene.image is None else [scene.image]:
            with located(place_of(rows[index], index)):
                picture = load_image(source)
            try:
                propose_boxes(picture)
                votes.append(True)
            except GroundlingError:
                votes.append(False)
    return 2 * sum(votes) >= len(votes)
