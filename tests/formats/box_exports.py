"""Small exports of one box, a cup at (10, 20, 30, 40) in a picture of 100 by 50."""

import json

from PIL import Image

CUP = (10, 20, 30, 40)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def picture(path, size=(100, 50), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path, **options)
    return path


def coco(*names, boxes=((10, 20, 20, 20),), size=(100, 50)):
    return {
        "images": [
            {"id": i, "file_name": name, "width": size[0], "height": size[1]}
            for i, name in enumerate(names)
        ],
        "categories": [{"id": 0, "name": "unused"}, {"id": 7, "name": "cup"}],
        "annotations": [
            {"image_id": i, "category_id": 7, "bbox": box}
            for i in range(len(names))
            for box in boxes
        ],
    }


def voc(filename="a.jpg", xmin="10.0"):
    return f"""<annotation><filename>{filename}</filename><path>C:\\gone\\{filename}</path>
    <size><width>0</width><height>0</height></size>
    <object><name>cup</name><part><name>handle</name><bndbox><xmin>1</xmin></bndbox></part>
    <bndbox><xmin>{xmin}</xmin><ymin>20</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>
    </object></annotation>"""


def yolo():
    return "1 0.2 0.6 0.2 0.4\n"


def labelme(path="a.jpg"):
    shape = {"label": "cup", "points": [[30, 20], [10, 40]], "shape_type": "rectangle"}
    return {"shapes": [shape], "imagePath": path, "imageWidth": 100, "imageHeight": 50}


def studio_result(kind="rectanglelabels", **value):
    value = value or {"x": 10, "y": 40, "width": 20, "height": 40, "rectanglelabels": ["cup"]}
    return {"id": "r", "type": kind, "original_width": 100, "original_height": 50, "value": value}


def studio(*results, image="/data/upload/3/0a1b2c3d-a.jpg"):
    return [{"data": {"image": image}, "annotations": [{"result": results or [studio_result()]}]}]
