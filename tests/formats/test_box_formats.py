import base64
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from groundling.data.images import load_image
from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.formats.boxes import importer as box_import
from groundling.formats.boxes.coco import import_coco
from groundling.formats.boxes.importer import import_boxes
from groundling.formats.boxes.label_studio import read_label_studio
from groundling.formats.boxes.labelme import read_labelme
from groundling.formats.boxes.voc import read_voc
from groundling.formats.boxes.yolo import read_yolo
from tests.formats.box_exports import (
    CUP,
    coco,
    labelme,
    picture,
    put,
    studio,
    studio_result,
    voc,
    yolo,
)

ROTATION = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
LAYOUTS = {
    "coco beside its pictures": ("coco", ".", "valid/a.jpg", {"valid/_a.json": coco("a.jpg")}),
    "coco as first released": (
        "coco",
        "annotations",
        "val2017/a.jpg",
        {
            "annotations/instances_val2017.json": coco("a.jpg"),
            "annotations/captions_val2017.json": {"images": []},
        },
    ),
    "coco with a dead path": ("coco", "c.json", "val/a.jpg", {"c.json": coco("D:\\x\\A.JPG")}),
    "voc with image sets": (
        "voc",
        "Annotations/a.xml",
        "JPEGImages/a.jpg",
        {"Annotations/a.xml": voc(), "ImageSets/Main/val.txt": "a\n"},
    ),
    "voc, wrong extension": ("voc", ".", "val/a.jpg", {"val/a.xml": voc("A.png", xmin="10,0")}),
    "voc, renamed": ("voc", ".", "val/a.jpg", {"val/a.xml": voc("old.jpg"), "x.xml": "<x/>"}),
    "yolo with dead paths": (
        "yolo",
        "data.yaml",
        "valid/images/a.jpg",
        {"valid/labels/a.txt": yolo(), "data.yaml": "val: ../valid/images\nnames: [no, cup]"},
    ),
    "yolo polygon": (
        "yolo",
        "labels/val",
        "images/val/a.jpg",
        {"labels/val/a.txt": "4 .1 .4 .3 .4 .2 .8", "pets.yml": "names:\n  4: cup"},
    ),
    "yolo pose": (
        "yolo",
        ".",
        "val/a.jpg",
        {"val/a.txt": "0 .2 .6 .2 .4 .9 .9", "data.yaml": "kpt_shape: [1, 2]\nnames: [' cup']"},
    ),
    "darknet": (
        "yolo",
        ".",
        "obj/a.jpg",
        {
            "obj/a.txt": "\n1 0,2 0,6 0,2 0,4 0,97\n",
            "obj.names": "bowl\ncup\n\n",
            "valid.txt": "data/obj/a.jpg",
            "README.txt": "Some words",
        },
    ),
    "yolo, names and splits in data.YAML": (
        "yolo",
        ".",
        "images/held/a.jpg",
        {"labels/held/a.txt": yolo(), "data.YAML": "val: [images/held]\nnames: [bowl, cup]"},
    ),
    "yolo from cvat, beside a stock list of names": (
        "yolo",
        ".",
        "obj_Validation_data/a.jpg",
        {
            "obj_Validation_data/a.txt": "1E+00 2E-01 .6 .2 .4 17",
            "obj.names": "bowl\ncup",
            "coco.names": "person\nbicycle",
        },
    ),
    "yolo keypoints without kpt_shape": (
        "yolo",
        ".",
        "val/a.png.jpg",
        {"val/a.png.txt": "0 .2 .6 .2 .4 .2 .5 2 0 0 0", "classes.txt": "cup"},
    ),
    "yolo tracked polygon": (
        "yolo",
        ".",
        "my pictures/a.jpg",
        {
            "my labels/a.txt": "0 .1 .4 .3 .4 .2 .8 .97 5",
            "classes.txt": "cup",
            "autosplit_val.txt": "./my pictures/a.jpg",
        },
    ),
    "voc from cvat, rotated, in a subfolder": (
        "voc",
        ".",
        "JPEGImages/day 1/a.jpg",
        {
            "Annotations/day 1/a.xml": voc(xmin=10).replace("</object>", ROTATION + "</object>"),
            "ImageSets/Main/cup_val.txt": "day 1/a  1\n",
            "ImageSets/Main/cup_train.txt": "day 2/a -1\n",
        },
    ),
    "coco from a data frame": (
        "coco",
        ".",
        "val/a.jpg",
        {"c.json": json.dumps(coco("a.jpg")).replace('"category_id": 7', '"category_id": 7E+00')},
    ),
    **{
        f"cvat {shape.split()[0]}": (
            "cvat",
            ".",
            "images/Validation/a.jpg",
            {
                "annotations.xml": '<annotations><image name="a.jpg" subset="Validation" '
                f'width="100" height="50"><{shape} label="cup"/><tag label="indoors"/></image>'
                "</annotations>"
            },
        )
        for shape in (
            'box xtl="10" ytl="20" xbr="30" ybr="40" rotation="270"',
            'ellipse cx="20" cy="30" rx="10" ry="10" rotation="45"',
            'polygon points="10,20;30,20;20,40"',
            'mask rle="0, 400" left="10" top="20" width="20" height="20"',
        )
    },
    "cvat for video": (
        "cvat",
        ".",
        "images/frame_000007.PNG",
        {
            "annotations.xml": "<annotations><meta><task><subset>val</subset></task></meta>"
            + "".join(
                f'<track label="cup"><box frame="7" outside="{outside}" xtl="10" ytl="20" '
                'xbr="30" ybr="40"/></track>'
                for outside in (0, 1)
            )
            + "</annotations>"
        },
    ),
    "labelme": ("labelme", ".", "val/a.jpg", {"json/a.json": labelme("..\\val\\a.jpg")}),
    "label studio upload": ("label-studio", "e.json", "val/a.jpg", {"e.json": studio()}),
    "label studio local file": (
        "label-studio",
        ".",
        "val/a b.jpg",
        {"e.json": studio(image="/data/local-files/?d=photos%5Ca%20b.jpg")},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scene(tmp_path, cli, layout):
    command, source, image, files = LAYOUTS[layout]
    export = tmp_path / "export"
    picture(export / image, format="PNG")
    put(export / "__MACOSX/._a.json", "junk")
    for name, content in files.items():
        put(export / name, content)
    finished = cli("import", command, export / source, "--out", tmp_path / "out")
    assert finished.code == 0, finished.err
    [example] = read_examples(tmp_path / "out")
    assert example.scene.image.resolve() == export / image
    assert (example.scene.boxes, example.scene.names) == ((CUP,), ("cup",))
    assert example.split == "validation"


def test_what_cannot_be_imported_is_counted_and_the_rest_is_kept(tmp_path, cli):
    boxes = [(90, 40, 30, 30), (5, 5, 0, 9), (5, 5, -3, 9), (100, 0, 9, 9), (1, 1, 9, 9)]
    document = coco("a.jpg", "gone.jpg", "broken.jpg", boxes=boxes)
    document["annotations"][4]["iscrowd"] = 1
    picture(tmp_path / "a.jpg")
    put(tmp_path / "broken.jpg", "")
    finished = cli("import", "coco", put(tmp_path / "c.json", document), "--out", tmp_path / "out")
    for report in [
        f"{box_import.ABSENT}: 1 (first: gone.jpg)",
        f"{box_import.UNREADABLE}: 1",
        f"{box_import.EMPTY}: 2",
        f"{box_import.OUTSIDE}: 1",
        "crowd regions, left out: 1",
    ]:
        assert report in finished.err
    assert [e.scene.boxes for e in read_examples(tmp_path / "out")] == [((90, 40, 100, 50),)]


def test_the_output_is_checked_before_the_source_is_read(tmp_path, cli):
    put(tmp_path / "out/mine.txt", "")
    finished = cli("import", "voc", tmp_path / "absent", "--out", tmp_path / "out")
    assert finished.code == 2 and "--force" in finished.err


def test_splits_that_reuse_file_names_keep_their_own_pictures(tmp_path):
    for split in ("train", "test"):
        picture(tmp_path / f"images/{split}/1.jpg")
        put(tmp_path / f"annotations/{split}.json", coco("1.jpg", "2.jpg"))
    picture(tmp_path / "images/train/2.jpg")
    imported = import_coco(tmp_path)
    assert [(e.split, e.scene.image.parent.name) for e in imported.examples] == [
        ("test", "test"),
        ("train", "train"),
        ("train", "train"),
    ]
    assert imported.tally.counts == {box_import.ABSENT: 1}


def test_a_picture_is_never_guessed(tmp_path):
    for folder in "ab":
        picture(tmp_path / folder / "1.jpg")
    with pytest.raises(GroundlingError, match="could be"):
        import_coco(put(tmp_path / "c.json", coco("1.jpg")))
    assert len(import_coco(tmp_path, images=tmp_path / "b").examples) == 1
    picture(tmp_path / "b/2.jpg")
    with pytest.raises(GroundlingError, match="no picture to import"):
        import_coco(put(tmp_path / "c.json", coco("a/2.jpg")))


def test_two_listings_of_one_picture_must_agree(tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "one.json", coco("a.jpg"))
    put(tmp_path / "two.json", coco("a.jpg", boxes=[]))
    with pytest.raises(GroundlingError, match=r"also listed in .*one\.json"):
        import_coco(tmp_path)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_without_exif_rotation_turn_with_the_picture(tmp_path, orientation):
    stored, exif = Image.new("L", (100, 50)), Image.Exif()
    stored.paste(255, (10, 20, 30, 45))
    exif[0x0112] = orientation
    stored.save(tmp_path / "a.png", exif=exif)
    source = put(tmp_path / "c.json", coco("a.png", boxes=[(10, 20, 20, 25)]))
    assert import_coco(source).examples[0].scene.boxes == (
        load_image(tmp_path / "a.png").getbbox(),
    )
    put(source, coco("a.png", boxes=[(10, 70, 20, 25)]))
    assert import_coco(source).examples[0].scene.boxes == ((10, 70, 30, 95),)


@pytest.mark.parametrize(
    ("size", "box", "report"),
    [((50, 25), (5, 10, 15, 20), box_import.RESIZED), ((60, 60), CUP, box_import.WRONG_SIZE)],
)
def test_pictures_of_another_size_than_stated(tmp_path, size, box, report):
    picture(tmp_path / "a.jpg", size)
    imported = import_coco(put(tmp_path / "c.json", coco("a.jpg")))
    assert (imported.examples[0].scene.boxes, imported.tally.counts) == ((box,), {report: 1})


def test_names_that_look_alike_are_one_class(tmp_path):
    picture(tmp_path / "a.jpg")
    document = labelme()
    names = ["café cup", "cafe\u0301\xa0cup ", " "]
    document["shapes"] = [document["shapes"][0] | {"label": name} for name in names]
    imported = import_boxes(read_labelme, put(tmp_path / "a.json", document))
    assert imported.examples[0].scene.names == ("café cup", "café cup")
    assert imported.tally.counts == {box_import.UNNAMED: 1}


def test_an_empty_yolo_file_is_an_empty_scene(tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "classes.txt", "cup")
    assert import_boxes(read_yolo, put(tmp_path / "a.txt", "")).examples[0].scene.boxes == ()


def test_labelme_shapes_and_an_embedded_picture(tmp_path):
    embedded = picture(tmp_path / "elsewhere.png").read_bytes()
    document = labelme() | {"imageData": base64.b64encode(embedded).decode()}
    document["shapes"] += [
        {"label": "ball", "points": [[50, 25], [53, 29]], "shape_type": "circle"},
        {"label": "cat", "points": [[1, 2], [5, 2], [3, 6]], "group_id": 0},
        {"label": "cat", "points": [[8, 2], [9, 2], [9, 7]], "group_id": 0},
        {"label": "eye", "points": [[1, 1]], "shape_type": "point"},
    ]
    scene = import_boxes(read_labelme, put(tmp_path / "a.json", document)).examples[0].scene
    assert scene.boxes == (CUP, (45, 20, 55, 30), (1, 2, 9, 7))
    assert np.asarray(load_image(scene.image)).shape == (50, 100, 3)


def test_label_studio_rotation_and_choice_of_annotation(tmp_path):
    picture(tmp_path / "a.jpg")
    polygon = studio_result("polygonlabels", points=[[10, 40], [30, 80]], polygonlabels=["cup"])
    turned = {"x": 30, "y": 40, "width": 20, "height": 40, "rotation": 90}
    truth = [studio_result("rectangle", **turned), studio_result("labels", labels=["cup"]), polygon]
    [task] = studio()
    task["annotations"] = [
        {"result": [], "was_cancelled": True, "ground_truth": True},
        {"result": []},
        {"result": truth, "ground_truth": True},
    ]
    for tasks in ([task, {"data": {"image": "b.jpg"}}], studio(polygon)):
        [example] = import_boxes(read_label_studio, put(tmp_path / "e.json", tasks)).examples
        assert (example.scene.boxes, example.scene.names) == ((CUP,), ("cup",))


def test_label_studio_pages_and_ellipses(tmp_path):
    for name in "ab":
        picture(tmp_path / f"{name}.jpg")
    ellipse = studio_result(
        "ellipselabels", x=20, y=60, radiusX=10, radiusY=20, ellipselabels=["o"]
    )
    [task] = studio(studio_result() | {"item_index": 1}, ellipse | {"item_index": 0})
    task["data"] = {"pages": ["a.jpg", "b.jpg"]}
    examples = import_boxes(read_label_studio, put(tmp_path / "e.json", [task])).examples
    found = {e.scene.image.stem: (e.scene.names, e.scene.boxes) for e in examples}
    assert found == {"b": (("cup",), (CUP,)), "a": (("o",), (CUP,))}


def test_a_rotated_voc_box(tmp_path):
    picture(tmp_path / "a.jpg")
    turned = voc(xmin=20).replace("</object>", ROTATION + "</object>")
    [example] = import_boxes(read_voc, put(tmp_path / "a.xml", turned)).examples
    assert example.scene.boxes == ((15, 25, 35, 35),)


@pytest.mark.parametrize(
    "absent", ["garden/day/a.jpg", "/old/cam2/day/a.jpg", "cam1/day/a.png", "/old/a.jpg"]
)
def test_an_absent_picture_does_not_borrow_anothers(tmp_path, absent):
    picture(tmp_path / "cam1/day/a.jpg")
    imported = import_coco(put(tmp_path / "c.json", coco(absent, "cam1/day/a.jpg")))
    assert imported.tally.lines() == [f"{box_import.ABSENT}: 1 (first: {absent})"]


def test_boxes_drawn_after_an_xmp_rotation_are_turned_back(tmp_path):
    picture(tmp_path / "a.jpg", xmp=b'<x tiff:Orientation="6"/>')
    document = coco("a.jpg", boxes=[(10, 10, 20, 20)], size=(50, 100))
    imported = import_coco(put(tmp_path / "c.json", document))
    assert imported.examples[0].scene.boxes == (CUP,)
    assert imported.tally.counts == {box_import.XMP_ONLY: 1}


def test_class_names_that_are_in_doubt(tmp_path):
    picture(tmp_path / "mine/a.jpg")
    put(tmp_path / "mine/a.txt", yolo())
    put(tmp_path / "classes.txt", "person\nbicycle")
    assert "outside the export" in import_boxes(read_yolo, tmp_path / "mine").tally.lines()[0]
    put(tmp_path / "mine/data.yaml", "names: [bowl, cup]")
    with pytest.raises(GroundlingError, match=r"'bowl' in .*data\.yaml, but 'person' in"):
        import_boxes(read_yolo, tmp_path)
    assert import_boxes(read_yolo, tmp_path / "mine").examples[0].scene.names == ("cup",)


def test_a_zip_is_unpacked_into_the_dataset(tmp_path, cli):
    out = tmp_path / "out"
    for name in ("old", "é"):
        picture(tmp_path / f"export/val/{name}.jpg")
        put(tmp_path / "export/c.json", coco(f"{name}.jpg", "gone.jpg"))
        packed = shutil.make_archive(tmp_path / "task", "zip", tmp_path, "export")
        shutil.rmtree(tmp_path / "export")
        assert cli("import", "coco", packed, "--out", out, "--force").code == 0
    [example] = read_examples(out)
    assert [example.scene.image] == list(out.rglob("*.jpg"))
    assert (example.scene.image.stem, example.scene.boxes, example.split) == (
        "é",
        (CUP,),
        "validation",
    )
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("../outside.txt", "")
    assert "points outside" in cli("import", "coco", packed, "--out", out, "--force").err
    assert example.scene.image.exists()


FAULTS = [
    ("coco", "c.json", coco("a.jpg", boxes=[(1, 2, "x", 4)]), "`annotations[0].bbox[2]`"),
    ("coco", "c.json", coco("a.jpg", boxes=[(1, 2, 3)]), "annotations[0]: `bbox` must be four"),
    ("coco", "c.json", coco("a.jpg") | {"categories": []}, "category 7 is not in"),
    ("coco", "c.json", '{"a": "NaN",\n"b": NaN}', "line 2, column 6: NaN is not a finite"),
    ("coco", "c.json", labelme(), "not valid COCO at `images`"),
    ("voc", "a.xml", voc(xmin="nan"), "number 1: <xmin> of <bndbox> is not finite"),
    ("voc", "a.xml", voc(xmin="1,200"), "decimals or thousands"),
    ("voc", "a.xml", voc()[:-5], "line 5"),
    ("voc", "a.xml", '<!DOCTYPE a [<!ENTITY e "a">]>' + voc("&e;.jpg"), "not expanded"),
    ("voc", "a.xml", "<a>" * 101 + "</a>" * 101, "limit of 100 levels"),
    ("yolo", "a.txt", yolo() + "2 .5 .5 .1 .1", "row 2: class 2 has no name"),
    ("yolo", "a.txt", "0 20 30 20 20", "row 1: 30 is not a fraction"),
    ("yolo", "a.txt", "0 .5 .5", "row 1: the row has 3 values"),
    ("yolo", "data.yaml", "names: [a", "not valid YAML"),
    ("yolo", "data.yaml", "nc: 2", "`names` must list"),
    ("labelme", "a.json", {"shapes": [{"label": "a"}]}, "`shapes[0].points`"),
    ("label-studio", "e.json", [{"image": "a.jpg", "label": []}], "not JSON-MIN"),
]


@pytest.mark.parametrize(
    ("command", "name", "content", "cause"), FAULTS, ids=[f[3] for f in FAULTS]
)
def test_faults_name_the_file_and_the_place(tmp_path, cli, command, name, content, cause):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "classes.txt", "bowl\ncup")
    finished = cli("import", command, put(tmp_path / name, content), "--out", tmp_path / "out")
    assert finished.code == 2
    assert name in finished.err and cause in finished.err
    assert not (tmp_path / "out").exists()


def test_a_document_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 50)
    with pytest.raises(GroundlingError, match="limit of 50 bytes"):
        import_boxes(read_voc, put(tmp_path / "a.xml", voc()))


@pytest.fixture
def export(tmp_path):
    for name in "abc":
        picture(tmp_path / f"train/{name}.jpg")
    return put(tmp_path / "train/c.json", coco("a.jpg", "b.jpg", "c.jpg"))


def test_a_splits_file_overrides_folders(export, tmp_path):
    rows = "Image;Split;Group\n..\\train\\a.jpg;Test;1\nb.jpg;val;x\nz.jpg;test;1"
    imported = import_coco(export, splits=put(tmp_path / "meta/s.csv", rows))
    assert [(e.split, e.group) for e in imported.examples] == [
        ("test", 1),
        ("validation", "x"),
        ("train", None),
    ]
    assert list(imported.tally.counts.values()) == [1, 1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,test,1\nb.jpg,train,1", "row 3: the group 1 crosses splits"),
        ("a.jpg,test,1\ntrain/a.jpg,train,2", "row 3: .* another split or group at .*row 2"),
        ("a.jpg,later,1", "row 2: unknown split"),
        ("z.jpg,test,1", "names none of the imported pictures"),
    ],
)
def test_faults_in_a_splits_file(export, tmp_path, rows, cause):
    with pytest.raises(GroundlingError, match=cause):
        import_coco(export, splits=put(tmp_path / "s.csv", "image,split,group\n" + rows))
