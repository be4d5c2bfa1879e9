"""The reader of each format of box annotations."""

from groundling.formats.boxes.coco import read_coco
from groundling.formats.boxes.cvat import read_cvat
from groundling.formats.boxes.importer import Reader
from groundling.formats.boxes.label_studio import read_label_studio
from groundling.formats.boxes.labelme import read_labelme
from groundling.formats.boxes.voc import read_voc
from groundling.formats.boxes.yolo import read_yolo

READERS: dict[str, Reader] = {
    "coco": read_coco,
    "cvat": read_cvat,
    "voc": read_voc,
    "yolo": read_yolo,
    "labelme": read_labelme,
    "label-studio": read_label_studio,
}
