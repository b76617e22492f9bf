"""Trials, responses and drawings as people save them."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from readers import drawings_of, responses_of

from explainee.errors import InputError, Problems
from explainee.files.names import files_in
from explainee.files.tables import has_decimal_commas, number, read_rows, write_csv
from explainee.responses.fidelity import tidy_responses, with_fidelity
from explainee.trials.candidates import list_candidates

pytestmark = pytest.mark.usefixtures("here")

TRIALS = "trial,image,truth,foil,ai_class\n007,a.png,bee,café,café\nNA,b.png,bee,ant,bee\n"
RESPONSES = """participant,condition,trial,response
p1,control,007,bee
p2,control,007,café
p3,control,007,bee
p4,explanation,007,café
p1,control,NA,bee
p4,explanation,NA,ant
"""
DRAWINGS = """participant,trial,label,points
d1,007,bee,"[[0,0],[9,0],[9,9]]"
d1,007,café,[]
d1,NA,bee,"[[0,0],[5,0],[5,5]]"
"""
SAVED_AS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bom_and_crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "capitals": lambda text: text.upper(),
    "title_and_empty_rows": lambda text: "Study 1, responses\n\n" + text.replace("\n", "\n,,,\n"),
    "repeated_header": lambda text: text.replace("p3", text.split()[0] + "\np3"),
    "trailing_commas": lambda text: text.replace("\n", ",\n"),
    "decomposed_accents": lambda text: text.replace("é", "e\u0301"),
}


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return Path(name)


def trials(text=TRIALS):
    for name in ("a.png", "b.png"):
        Image.new("RGB", (10, 10)).save(name)
    problems = Problems()
    listed, _ = list_candidates(saved("trials.csv", text), Path(), None, None, 0, "utf-8", problems)
    problems.refuse()
    return listed.assign(ai_correct=listed["ai_class"] == listed["truth"])


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_of_saving_gives_the_same_fidelity(form):
    answers = responses_of(
        trials(), file=saved("responses.csv", SAVED_AS[form](RESPONSES))
    ).analysed
    table = with_fidelity(trials(), tidy_responses(answers, trials()))
    assert table[["trial", "prior", "observed"]].values.tolist() == [
        ["007", 1 / 3, 1],
        ["NA", 1, 0],
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("p9,control,007,wasp", "'wasp' names neither class of trial '007'. Write 'bee' or 'café'"),
        ("p1,control,007,café", "participant 'p1' already answered trial '007' in row 2"),
        ("p9,control,7,bee", "the study has no trial '7'"),
        ("p9,treated,007,bee", "condition is 'treated'"),
        (",control,007,bee", "participant is empty"),
        ("p9,control,007,bee,extra", "more cells than the header"),
        ('p9,control,007,"bee', "unexpected end of data"),
    ],
)
def test_a_bad_response_is_named_with_its_row(row, message):
    with pytest.raises(InputError) as refusal:
        responses_of(trials(), file=saved("responses.csv", RESPONSES + row))
    assert f"responses.csv, row 8: {message}" in str(refusal.value)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,c.png,bee,ant,bee", "there is no image c.png"),
        ("x,A.jpg,bee,ant,bee", "there is no image A.jpg. Did you mean a.png?"),
        ("007,a.png,bee,ant,bee", "trial '007' repeats trials.csv, row 2"),
        ("x,a.png,bee,Bee,bee", "truth 'bee' and foil 'Bee' overlap"),
        ("x,a.png,bee,ant,wasp", "ai_class is 'wasp'"),
        ("x,a.png,bee,ant,", "ai_class is not given"),
        ("x,a.png,,ant,ant", "truth is empty"),
    ],
)
def test_a_bad_trial_is_named_with_its_row(row, message):
    with pytest.raises(InputError) as refusal:
        trials(TRIALS + row)
    assert f"trials.csv, row 4: {message}" in str(refusal.value)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('d1,007,bee,"[[0,0],[9,0],[9,9]]"', "this drawing repeats row 2"),
        ('d2,007,bee,"[0,0,9,0,9,9]"', "points must be JSON"),
        ("d2,007,bee," + "[" * 100_000, "points must be JSON"),
        ('d2,007,bee,"[[0,0],[NaN,0],[9,9]]"', "points must be numbers"),
        ("d2,007,wasp,[]", "'wasp' names neither class"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_drawing_is_named_with_its_row(row, message):
    with pytest.raises(InputError) as refusal:
        drawings_of(trials(), file=saved("drawings.csv", DRAWINGS + row))
    assert f"drawings.csv, row 5: {message}" in str(refusal.value)


def test_what_is_left_out_is_counted_with_its_reason():
    responses = saved("responses.csv", RESPONSES.replace("p1,control,NA,bee", "p1,control,NA,"))
    answers, _, notes, _ = responses_of(trials(), file=responses)
    drawings = saved("drawings.csv", DRAWINGS + 'd1,NA,ant,"[[3,3]]"')
    assert list(answers["trial"].unique()) == ["007"]
    left_out = notes.exclusions + drawings_of(trials(), file=drawings)[1].exclusions
    assert [(found.unit, found.item, found.row, found.reason) for found in left_out] == [
        ("trial", "NA", None, "no control responses"),
        ("response", "NA", 6, "empty"),
        ("drawing", "NA", 5, "fewer than three points"),
        ("trial", "NA", None, "no drawing for its foil class"),
    ]


@pytest.mark.parametrize(("encoding", "row"), [("cp1252", 3), ("utf-16", 1)])
def test_another_encoding_is_refused_until_it_is_named(encoding, row):
    Path("responses.csv").write_bytes(RESPONSES.encode(encoding))
    with pytest.raises(InputError, match=f"row {row}: this is not UTF-8.*`encoding`"):
        responses_of(trials(), file="responses.csv")
    assert len(responses_of(trials(), file="responses.csv", encoding=encoding).analysed) == 6


def test_an_images_name_is_found_in_another_letter_case():
    assert list(trials(TRIALS.replace("a.png", "A.PNG"))["image"]) == ["a.png", "b.png"]


def test_rows_with_one_fault_are_told_together_and_other_faults_beside_them():
    rows = "".join(f"q{n},control,007,wasp\n" for n in range(30)) + "r,control,x,bee"
    with pytest.raises(InputError) as refusal:
        responses_of(trials(), file=saved("responses.csv", RESPONSES + rows))
    wasps, unknown = refusal.value.problems
    assert wasps.endswith("Likewise rows 9, 10, 11, 12, 13, 14, 15, 16, 17, 18 and 19 more.")
    assert unknown.startswith("responses.csv, row 38: the study has no trial 'x'")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1.5", "1.234,5", "1 234", "NA"], [1.5, 1234.5, 1234, np.nan]),
    ],
)
def test_numbers_with_either_decimal_mark(column, expected):
    found = [number(cell, has_decimal_commas(column)) for cell in column]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("cell", ["1,234", "1.23,5", "inf", "fast"])
def test_a_doubtful_number_is_refused(cell):
    with pytest.raises(InputError, match=cell):
        number(cell, has_decimal_commas([cell, "800"]))


def test_a_workbook_keeps_its_rows_numbers_and_names_its_sheets():
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    for cell, value in {"B3": "Trial", "B4": 7.0, "B6": "007"}.items():
        (book["data"] if "data" in book else book.create_sheet("data"))[cell] = value
    book.save("book.xlsx")
    assert list(read_rows(Path("book.xlsx"), ["trial"])) == [
        (4, {"trial": "7"}),
        (6, {"trial": "007"}),
    ]
    book.copy_worksheet(book["data"])
    book.save("book.xlsx")
    with pytest.raises(
        InputError, match=r"several sheets hold this table\. It has data, data Copy"
    ):
        list(read_rows(Path("book.xlsx"), ["trial"]))
    book["data"]["XFD1000000"] = "stray"
    book.save("book.xlsx")
    with pytest.raises(InputError, match="row 1000000: a sheet spans over"):
        list(read_rows(Path("book.xlsx"), ["trial"]))


def test_a_file_past_the_limit_is_refused_unread():
    with Path("huge.csv").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(InputError, match="over 2 GB"):
        list(read_rows(Path("huge.csv"), ["trial"]))


def test_a_formula_stays_text_and_reads_back_unchanged():
    write_csv(pd.DataFrame({"trial": ["=1+1", "-x", "y"], "value": [-1.5, 2, 3]}), Path("out.csv"))
    assert Path("out.csv").read_text() == "trial,value\n'=1+1,-1.5\n'-x,2.0\ny,3.0\n"
    rows = read_rows(Path("out.csv"), ["trial"])
    assert [cells["trial"] for _, cells in rows] == ["=1+1", "-x", "y"]


def test_linked_directories_are_read_once_and_a_dangling_link_is_refused(tmp_path):
    for name in ("data/a.csv", "shared/b.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "data/wave").symlink_to("../shared")
    (tmp_path / "shared/loop").symlink_to("../data")
    assert [path.name for path in files_in(tmp_path / "data", [".csv"])] == ["a.csv", "b.csv"]
    (tmp_path / "data/c.csv").symlink_to("missing")
    with pytest.raises(InputError, match=r"c\.csv is a link to missing, which does not exist"):
        files_in(tmp_path / "data", [".csv"])
