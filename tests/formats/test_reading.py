import io
import json
import pickle
import zipfile

import openpyxl
import pytest

from lihe import LiheError
from lihe.formats import Record, Refusal, files, read_rows, reading

HEAD = "image,expression,boxes\n"
DOG = {"image": "a.jpg", "expression": "le café, noir", "boxes": [[1, 2, 30, 40]]}
INSTANCES = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 160, "height": 120}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 3, "bbox": [1, 2, 29, 38]},
        {"id": 2, "image_id": 7, "category_id": 3, "bbox": [50, 50, 10, 10]},
    ],
    "categories": [{"id": 3, "name": "dog"}],
}
BOTH = [(1, 2, 30, 40), (50, 50, 60, 60)]


@pytest.fixture
def read(tmp_path):
    """Read content from a file whose name tells nothing."""

    def from_content(content):
        (tmp_path / "instances.json").write_text(json.dumps(INSTANCES))
        text = json.dumps(content) if isinstance(content, list | dict) else content
        (tmp_path / "file").write_bytes(text.encode() if isinstance(text, str) else text)
        return list(read_rows(tmp_path / "file"))

    return from_content


def workbook(*sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def ref(ann_id, *sentences, **more):
    said = [{"sent_id": number, "raw": text, "sent": text.lower()} for number, text in enumerate(sentences)]
    return {"image_id": 7, "ann_id": ann_id, "file_name": "a_12.jpg", "split": "testA", "sentences": said} | more


@pytest.mark.parametrize(
    "content",
    [
        HEAD + 'a.jpg,"le café, noir","[[1,2,30,40]]"',
        "\ufeffImage;Expression;Boxes\r\n\r\na.jpg;le café, noir;[[1,2,30,40]]\r\n;;\r\n",
        "sep=;\rfile name;sentence;boxes\ra.jpg;le café, noir;[[1,2,30,40]]\r",
        "Our photos\n\nboxes\tphoto\tcaption\t\n[[1,2,30,40]]\t a.jpg \tle café, noir\t\n",
        'image, expression, boxes\na.jpg, "le café, noir", "[[1, 2, 30, 40]]"\n',
        workbook([["notes"]], [["Title"], [], [None, *DOG], [None, "a.jpg", "le café, noir", "[[1,2,30,40]]"]]),
        "\ufeff" + json.dumps(DOG) + "\r\n\r\n",
        json.dumps([DOG], indent=2),
    ],
    ids=["csv", "semicolons", "old mac", "title and tabs", "spaces", "workbook", "lines", "array"],
)
def test_a_row_is_read_however_it_was_saved(read, content):
    assert [record.row.as_dict() for record in read(content)] == [DOG]


@pytest.mark.parametrize(("typed", "meant"), [("12", 12), ("12.0", 12), ("007", "007"), ("1.5", "1.5")])
def test_an_id_is_the_same_from_any_program(read, typed, meant):
    assert read(f"id,image,expression\n{typed},a.jpg,dog")[0].row.id == meant
    assert read(workbook([["id", "image", "expression"], [typed, "a.jpg", "dog"]]))[0].row.id == meant


def test_blank_is_unknown_and_an_empty_list_is_no_target(read):
    rows = [record.row for record in read("image,expression,boxes,v\na.jpg,dog,,\na.jpg,cat,[],No\na.jpg,hat,,TRUE")]
    assert [(row.boxes, row.v) for row in rows] == [(None, None), ([], 0), (None, 1)]
    assert read({"image": "a.jpg", "expression": "dog", "v": "1"})[0].row.v == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'a.jpg,"the dog,', "quotation mark"),
        (b"a.jpg,dog,[[1,2,3,4]]", "put quotes around"),
        (b'a.jpg,dog,"[1,2,3,4]"', "list of boxes"),
        (b'a.jpg,dog,"[[9,9,3,4]]"', "x1 < x2"),
        (b"a.jpg,#REF!,", "spreadsheet error"),
        (b"a.jpg,,", "expression cell is empty"),
        (b"a.jpg,caf\xe9,", "UTF-8"),
    ],
)
def test_a_bad_line_costs_only_itself(read, line, cause):
    first, bad, last = read(HEAD.encode() + b"a.jpg,first,\n" + line + b"\na.jpg,last,\n")
    assert (first.row.expression, bad.where, last.row.expression) == ("first", "line 3", "last")
    assert cause in bad.reason


def test_a_bad_first_line_does_not_hide_json_lines(read):
    found = read('```json\n{"image": "a.jpg",}\n[1]\n' + json.dumps(DOG))
    assert [type(entry) for entry in found] == [Refusal, Refusal, Refusal, Record]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "empty"),
        ("image,boxes\na.jpg,[]", '"expression" column'),
        (HEAD.encode("utf-16"), "UTF-8"),
        ("image,caption,text\n", 'both "caption" and "text"'),
        (b"\xd0\xcf\x11\xe0 old", "old .xls"),
        (workbook([["image", "expression"]])[:-30], "damaged"),
        ('{"images": [', "not JSON"),
        ('```json\n{"images": []}\n```', "not JSON"),
        ('// exported\n{"images": []}', "not JSON"),
        ('{"name": "settings"}', "not COCO"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(read, content, cause):
    with pytest.raises(LiheError, match=f"file: .*{cause}"):
        read(content)


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_refcoco_gives_a_row_for_each_sentence(read, protocol):
    *rows, lost = read(pickle.dumps([ref(1, "Left dog", "small dog"), ref(99, "gone")], protocol))
    assert [(r.row.image, r.row.expression, r.row.boxes, r.row.split) for r in rows] == [
        ("a.jpg", "Left dog", BOTH[:1], "testA"),
        ("a.jpg", "small dog", BOTH[:1], "testA"),
    ]
    assert lost.where == "ref 2" and "99" in lost.reason


def test_a_python_2_pickle_is_read(read):
    old = b"(lp0\n(dp1\nS'image_id'\nI7\nsS'ann_id'\nI1\nsS'sentences'\n(l(dS'raw'\nS'caf\\xe9'\nsasa."
    assert read(old)[0].row.expression == "café"


def test_grefcoco_and_refzom_say_no_target_in_their_own_ways(read):
    grefs = [ref([1, 2], "dogs"), ref([-1], "cat"), ref(2, "dog")]
    assert [record.row.boxes for record in read(grefs)] == [BOTH, [], BOTH[1:]]
    zom = [ref([1, 2], "dogs", source="two"), ref(1, "cat", source="zero")]
    assert [record.row.boxes for record in read(pickle.dumps(zom))] == [BOTH, []]


@pytest.mark.parametrize("spelled", [float, str])
def test_an_id_is_one_id_whatever_its_type(read, spelled):
    marks = [mark | {"image_id": spelled(7), "category_id": spelled(3)} for mark in INSTANCES["annotations"]]
    assert read(INSTANCES | {"annotations": marks})[0].row.boxes == BOTH
    assert read([ref([spelled(1), 2], "dogs", image_id=spelled(7))])[0].row.boxes == BOTH


def test_a_retyped_header_does_not_make_a_models_answer_a_persons(read):
    assert read("Image,Expression,Boxes,Label Source\na.jpg,dog,[],Model")[0].by_model


def test_a_coco_crowd_leaves_its_class_open(read):
    assert read(INSTANCES)[0].row.boxes == BOTH
    crowded = INSTANCES | {"annotations": [INSTANCES["annotations"][0] | {"iscrowd": 1}]}
    row = read(crowded)[0].row
    assert (row.boxes, row.unplaced) == (None, ["dog"])


def test_mdetr_spans_count_characters(read):
    images = [INSTANCES["images"][0] | {"id": number, "caption": "🐈 and dog"} for number in (1, 2, 3)]
    annotations = [
        {"image_id": 1, "bbox": [1, 2, 29, 38], "tokens_positive": [[6, 9]]},
        {"image_id": 2, "bbox": [0, 0, 0, 0], "category_id": -1, "iscrowd": -1, "empty": True},
    ]
    rows = [record.row for record in read({"images": images, "annotations": annotations})]
    assert [(row.boxes, row.phrases) for row in rows] == [(BOTH[:1], ["dog"]), ([], []), (None, None)]


def test_label_studio_tasks(read):
    shape = {"x": 50, "y": 10, "width": 10, "height": 40, "rotation": 90}
    result = [{"type": "rectanglelabels", "original_width": 200, "original_height": 100, "value": shape}]
    data = {"image": "/data/local-files/?d=my%20photos/a.jpg", "expression": "dog"}
    turned, empty, cancelled, predicted = read(
        [
            {"data": data, "annotations": [{"result": result}]},
            {"data": data, "annotations": [{"result": []}]},
            {"data": data, "annotations": [{"result": [], "was_cancelled": True}]},
            {"data": data, "predictions": [{"result": result, "score": 0.5}]},
        ]
    )
    assert (turned.row.image, turned.row.boxes, turned.by_model) == ("my photos/a.jpg", [(60, 10, 100, 30)], False)
    assert (empty.row.boxes, cancelled.row.boxes, predicted.by_model) == ([], None, True)


def test_a_pickle_cannot_run_code(read, tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(LiheError, match="could run code"):
        read(pickle.dumps([ref(1, "dog"), Toucher()]))
    assert not (tmp_path / "ran").exists()


def test_a_small_pickle_cannot_stand_for_endless_values(read):
    endless = []
    endless += [endless, endless]
    with pytest.raises(LiheError, match="repeats itself"):
        read(pickle.dumps([ref(1, "dog", lihe={"more": endless})]))


def test_a_workbook_that_unpacks_to_far_more_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 10**6)
    file = io.BytesIO(workbook([["image", "expression"]]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(3 * 10**6))
    with pytest.raises(LiheError, match="100 times its size"):
        read(file.getvalue())


def test_the_limits_on_nesting_lines_and_rows(read, monkeypatch):
    deep, fine = read("\n".join(f'{{"image":"a","expression":"b","more":{"[" * n}{"]" * n}}}' for n in (40, 20)))
    assert "32 levels" in deep.reason and isinstance(fine, Record)
    with pytest.raises(LiheError, match="line 2 is over the limit of 10,000,000 characters"):
        read(HEAD + "x" * (files.MAX_LINE_CHARACTERS + 1))
    monkeypatch.setattr(reading, "MAX_ROWS", 3)
    assert len(read(HEAD + "a.jpg,dog\n" * 3)) == 3
    with pytest.raises(LiheError, match="limit of 3 rows"):
        read(HEAD + "a.jpg,dog\n" * 4)


def test_a_document_over_the_limit_is_refused_unread(tmp_path):
    source = files.Source("huge.json", files.MAX_DOCUMENT_BYTES + 1, lambda: io.BytesIO(b"[{"))
    with pytest.raises(LiheError, match="over the limit of 2,000 MB"):
        reading.recognise(source, lambda: None)
