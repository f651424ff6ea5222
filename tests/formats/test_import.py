import json
import shutil
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from format_cases import RED, REVIEWED, SIZE, bring, cards, picture, red_box, save, write_lines
from lihe import LiheError
from lihe.formats import files
from lihe.tasks import importing_photos
from lihe.tasks.exporting import export
from lihe.tasks.importing import Trust, Upload, import_files
from lihe.workspace import Label

DOG = {"image": "a.jpg", "expression": "the dog"}


def items(workspace):
    return list(workspace.items.stream())


def reasons(report):
    return [str(refused) for refused in report.refused]


def test_a_dry_run_tells_the_same_and_a_second_import_changes_nothing(workspace, tmp_path):
    rows = [DOG | {"boxes": [RED]}, DOG | {"expression": "cat", "boxes": [RED], "confidence": 0.5}]
    rows += [{"image": "b.jpg", "expression": "hat", "v": 0}, DOG | {"expression": " "}]
    dry = bring(workspace, tmp_path / "pets", rows, dry_run=True)
    assert not workspace.datasets.all() and not list(workspace.folder.glob("photos/*"))
    real = bring(workspace, tmp_path / "pets", rows)
    assert dry.as_dict() | {"dry_run": False} == real.as_dict()
    assert (real.photos, real.rows) == ({"new": 2}, {"new": 3})
    assert reasons(real)[0].startswith("labels.jsonl, line 4: The expression is empty")

    before = items(workspace)
    again = bring(workspace, tmp_path / "pets", rows)
    assert (again.photos, again.rows, items(workspace)) == ({"known": 2}, {"known": 3}, before)


@pytest.mark.parametrize(
    ("said", "trust", "status", "v"),
    [
        ({}, Trust(), "pending", None),
        ({}, Trust(all_present=True), "pending", 1),
        ({"v": 0}, Trust(all_present=True), "pending", 0),
        ({"boxes": [RED]}, Trust(), "pending", 1),
        ({"boxes": []}, Trust(), "pending", 0),
        ({"boxes": []}, REVIEWED, "reviewed", None),
        ({"boxes": [RED]}, Trust(predictions=True), "predicted", None),
        ({"boxes": [RED], "scores": [0.9]}, REVIEWED, "predicted", None),
        ({"boxes": [RED], "label_source": "bulk"}, REVIEWED, "predicted", None),
        ({"boxes": [RED], "scores": [0.9]}, Trust(trust_model=True), "reviewed", None),
        ({"error": "no memory"}, REVIEWED, "pending", None),
    ],
)
def test_what_a_row_becomes(workspace, tmp_path, said, trust, status, v):
    bring(workspace, tmp_path, [DOG | said], trust)
    assert [(item.status, item.v) for item in items(workspace)] == [(status, v)]


def test_an_import_never_replaces_what_a_person_saved(workspace, tmp_path):
    bring(workspace, tmp_path, [DOG])
    workspace.reviews.save(items(workspace)[0].id, Label(boxes=[]), version=0, reviewer="me")
    report = bring(workspace, tmp_path, [DOG | {"boxes": [RED]}])
    assert items(workspace)[0].review.boxes == [] and "were kept" in "".join(report.notes)


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"boxes": [[200, 0, 300, 50]]}, "outside the photo, which is 160 by 120"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]]}, "give them in pixels"),
        ({"boxes": [RED], "v": 0}, "v is 0"),
        ({"confidence": 80}, "from 0 to 1"),
        ({"expression": "first", "boxes": []}, "an earlier row answers"),
    ],
)
def test_a_row_that_cannot_be_right_is_refused_by_line(workspace, tmp_path, said, cause):
    report = bring(workspace, tmp_path, [DOG | {"expression": "first"}, DOG | said, DOG | {"expression": "last"}])
    (refused,) = report.refused
    assert refused.where == "line 2" and cause in refused.reason
    assert [item.expression for item in items(workspace)] == ["first", "last"]


def test_phrases_are_cleaned_as_expressions_are(workspace, tmp_path):
    row = {"image": "a.jpg", "expression": "cards", "boxes": [RED, RED], "phrases": [" red\tcard\0", ""]}
    bring(workspace, tmp_path, [row])
    assert next(workspace.items.stream()).review.phrases == ["red card", "cards"]


def test_data_sets_keep_their_own_splits(workspace, tmp_path):
    typed = {"a.jpg": "Train.", "b.jpg": "ｖａｌ", "c.jpg": "testA", "d.jpg": None}
    rows = [DOG | {"image": image, "split": split} for image, split in typed.items()]
    bring(workspace, tmp_path, rows, dataset="first", split="Train")
    bring(workspace, tmp_path, [DOG | {"split": "test"}], dataset="second")
    assert workspace.datasets.splits("first") == ["testA", "train", "val"]
    assert workspace.datasets.splits("second") == ["test"]
    assert {item.image for item in items(workspace) if not item.photo.held_out} == {"d.jpg"}


def test_a_folder_is_copied_or_left_in_place(workspace, tmp_path):
    photo = save(tmp_path / "trip" / "val" / "a.jpg")
    for litter in (".DS_Store", "._a.jpg", "Thumbs.db"):
        (tmp_path / "trip" / litter).write_text("x")
    assert not import_files(workspace, [tmp_path / "trip"], in_place=True).refused
    (member,) = workspace.photos.stream("trip")
    assert (member.photo.path, member.split) == (photo, "val")
    import_files(workspace, [tmp_path / "trip"])
    photo.unlink()
    assert workspace.photos.get(member.photo.id).open().size == SIZE


def test_a_spreadsheet_finds_photos_by_name_unless_two_have_it(workspace, tmp_path):
    for name in ("a/001.jpg", "b/001.jpg", "b/Dog.JPG"):
        save(tmp_path / "photos" / name)
    import_files(workspace, [tmp_path / "photos"])
    (tmp_path / "words.csv").write_text("photo,sentence\ndog.jpg,x\nC:\\mine\\a\\001.jpg,x\n001.jpg,x\ngone.jpg,x\n")
    ambiguous, missing = reasons(import_files(workspace, [tmp_path / "words.csv"]))
    assert [item.photo.name for item in items(workspace)] == ["a/001.jpg", "b/Dog.JPG"]
    assert "line 4: 001.jpg: 2 photos have this name" in ambiguous and "line 5: gone.jpg: there is no such" in missing


def test_an_archive_is_read_where_it_is_and_writes_nothing_outside(workspace, tmp_path):
    cards(workspace, tmp_path / "cards")
    archive = shutil.make_archive(tmp_path / "sent" / "packed", "zip", tmp_path / "cards")
    with zipfile.ZipFile(archive, "a") as opened:
        for number, name in enumerate(("../../escaped.jpg", f"{tmp_path}/absolute.jpg")):
            opened.writestr(name, save(tmp_path / "cards" / f"{number}.jpg").read_bytes())
    outside = {path for path in tmp_path.rglob("*") if workspace.folder not in path.parents}
    report = import_files(workspace, [archive], trust=REVIEWED)
    assert (report.dataset, report.rows, report.photos) == ("packed", {"new": 12}, {"known": 4, "new": 2})
    assert outside == {path for path in tmp_path.rglob("*") if workspace.folder not in path.parents}


def test_an_import_cannot_fill_the_disk(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "zeros.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.bmp", bytes(2 * 10**6))
    assert "100 times its size" in reasons(import_files(workspace, [tmp_path / "zeros.zip"]))[0]
    monkeypatch.setattr(importing_photos, "SPARE_BYTES", shutil.disk_usage(tmp_path).total)
    with pytest.raises(LiheError, match="before it filled"):
        import_files(workspace, [save(tmp_path / "a.jpg")])
    assert workspace.photos.count() == 0


def test_an_upload_cannot_name_other_files(workspace, tmp_path):
    private, sent = save(tmp_path / "private.jpg"), save(tmp_path / "sent" / "0.jpg")
    save(tmp_path / "sent" / "neighbour.jpg")
    names = [str(private), "../private.jpg", "neighbour.jpg", private.as_uri(), "mine.jpg"]
    rows = write_lines(tmp_path / "sent" / "1", [DOG | {"image": name} for name in names])
    report = import_files(workspace, [Upload(sent, "mine.jpg"), Upload(rows, "rows.jsonl")], in_place=True)
    assert len(report.refused) == 4
    assert [(item.image, item.photo.in_place) for item in items(workspace)] == [("mine.jpg", False)]


@pytest.mark.parametrize(
    ("width", "height", "bbox"),
    [(160, 120, [16, 24, 48, 32]), (80, 60, [8, 12, 24, 16]), (120, 160, [24, 96, 32, 48])],
    ids=["as displayed", "resized", "as stored"],
)
def test_coco_boxes_land_on_a_phone_photo(workspace, tmp_path, width, height, bbox):
    save(tmp_path / "set" / "images" / "a.jpg", orientation=6)
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": width, "height": height}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": bbox}],
        "categories": [{"id": 1, "name": "card"}],
    }
    (tmp_path / "set" / "instances_val2017.json").write_text(json.dumps(document))
    import_files(workspace, [tmp_path / "set"], trust=REVIEWED)
    assert [(item.review.boxes, item.split) for item in items(workspace)] == [([RED], "val")]


def test_photos_as_cameras_and_editors_save_them_come_in_and_go_out_upright(workspace, tmp_path):
    folder, card = tmp_path / "awkward", picture()
    coloured = [
        *(save(folder / f"turned-{turn}.jpg", card, turn) for turn in range(1, 9)),
        *(save(folder / f"turned.{suffix}", card, 6) for suffix in ("png", "webp", "tiff", "heic", "avif")),
        save(folder / "progressive.JPG", card, progressive=True),
        save(folder / "cmyk.jpg", card.convert("CMYK")),
        save(folder / "palette.png", card.quantize(16)),
        save(folder / "alpha.png", card.convert("RGBA")),
        save(folder / "scan.tiff", card, compression="tiff_lzw"),
        save(folder / "bitmap.bmp", card),
        save(folder / "animated.gif", card, save_all=True, append_images=[card.rotate(180)]),
        save(folder / "two-frames.jpg", card, format="MPO", save_all=True, append_images=[card.reduce(4)]),
        save(folder / "really-a-png.jpg", card, format="PNG"),
        save(folder / "café 写真 #1 (100%).v2.jpeg", picture(1)),
        save(folder / "no-suffix", picture(2), format="JPEG"),
    ]
    grey = card.convert("L")
    greys = [save(folder / "grey.jpg", grey), save(folder / "deep.png", Image.fromarray(np.uint16(grey) * 257))]
    save(folder / "one-pixel.png", card.resize((1, 1)))
    save(folder / "strip.png", card.resize((4000, 12)))
    header = b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0)
    png = (folder / "really-a-png.jpg").read_bytes()
    broken = {
        "cut-short.jpg": (coloured[0].read_bytes()[:1000], "cut short"),
        "empty.jpg": (b"", "empty"),
        "error-page.jpg": (b"<html>404</html>", "not a photo"),
        "huge.png": (png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], "250 megapixels"),
    }
    for name, (content, _) in broken.items():
        (folder / name).write_bytes(content)
    write_lines(
        folder / "rows.jsonl", [DOG | {"image": p.name, "id": p.name, "boxes": [RED]} for p in coloured + greys]
    )

    report = import_files(workspace, [folder], trust=REVIEWED)
    assert report.photos["new"] == len(coloured) + 4
    assert [no.file for no in report.refused if broken[no.file][1] in no.reason] == list(broken)
    export(workspace, tmp_path / "out")
    for row in map(json.loads, (tmp_path / "out" / "rows.jsonl").read_bytes().splitlines()):
        exported = Image.open(tmp_path / "out" / row["image"])
        assert (exported.size, exported.getexif().get(274, 1), row["boxes"]) == (SIZE, 1, [list(RED)]), row["id"]
        if folder / row["id"] in coloured:
            assert red_box(exported.filename) == pytest.approx(RED, abs=1), row["id"]
        else:
            assert exported.convert("L").getpixel((40, 40)) < 0.7 * exported.convert("L").getpixel((5, 5))
