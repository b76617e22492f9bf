"""Tables and logs as programs really write them give the clean file's rows, or name the cause."""

from pathlib import Path

import pytest
from readers import responses_of, trial_table

from explainee.config.sources import CONDITIONS, Exclude, ResponseExport
from explainee.errors import InputError, Problems
from explainee.files.tables import number, parse_quantity, read_rows
from explainee.notes import Notes
from explainee.responses.reading import read_answers
from explainee.stimuli.sides import Sides

pytestmark = pytest.mark.usefixtures("here")

TRIALS = trial_table([("t 1", "a.jpg", "cat", "dog"), ("t2", "b.jpg", "cat", "NA")])
HEADER = "participant,condition,trial,response"
FIRST_PART = f"{HEADER}\np 1,control,t 1,cat\n"
EXPECTED = [["p 1", "control", "t 1", "truth"], ["p2", "explanation", "t 1", "foil"]]


def read_table(text, file="data.csv", exclude=None, **export):
    Path(file).write_text(text)
    problems, arms = Problems(), {name: name for name in CONDITIONS}
    exports = [ResponseExport(file=file, **export)]
    answers = read_answers(
        exports, Sides(TRIALS), arms, Exclude(**exclude or {}), Notes(), problems
    )
    problems.refuse()
    return answers.table


def list_answers(text, **options):
    return read_table(text, **options).iloc[:, :4].to_numpy().tolist()


@pytest.mark.parametrize("options", [{}, {"format": "jspsych", "file": "jatos_results.txt"}])
@pytest.mark.parametrize(
    "second_part",
    [
        "response,trial,condition,participant\ndog,t 1,explanation,p2",
        "Participant,Condition,Trial,Response\np2,explanation,t 1,dog",
        '\ufeff"participant","condition","trial","response"\np2,explanation,t 1,dog',
        "browser,participant,condition,trial,response\nfirefox,p2,explanation,t 1,dog",
        "\u200bp2\xa0,explanation\u200e,t\xa0 1,dog\ufeff",
    ],
    ids=["reordered", "other case", "BOM", "further column", "odd spaces"],
)
def test_appended_part_is_read_under_its_own_header(second_part, options):
    assert list_answers(FIRST_PART + second_part, **options) == EXPECTED


def test_responses_that_are_also_trial_ids_are_no_header():
    Path("wide.csv").write_text("cat,dog\ndog,cat\ncat,dog\n")
    trials = trial_table([("cat", "a.jpg", "cat", "dog"), ("dog", "b.jpg", "dog", "cat")])
    export = ResponseExport(file="wide.csv", condition="control", columns={"response": "{trial}"})
    answers = read_answers(
        [export], Sides(trials), {"control": "control"}, Exclude(), Notes(), Problems()
    )
    assert answers.table["answer"].tolist() == ["foil", "foil", "truth", "truth"]


def test_id_with_other_spaces_is_the_same_participant():
    table = read_table(f"{FIRST_PART}P\xa0\u200b1,control,t2,cat")
    assert table["participant"].tolist() == ["p 1", "p 1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"{FIRST_PART}{HEADER},simulated\np2,control,t2,cat,true",
            "row 3: .*'simulated' that the first",
        ),
        (
            f"{FIRST_PART}{HEADER.replace(',', ';')}\np2;control;t2;cat",
            "row 3: .*another separator",
        ),
        (f"participant,trial,response\np0,t2,cat\n{FIRST_PART}", "row 2: condition is ''"),
        (f"{HEADER},response\np1,control,t2,cat,cat\np2,control,t2,cat,NA", "row 3: two columns"),
        (
            f"{HEADER}\np1,control,t2,skipped",
            r'row 2: .*`values\.response`, where "" means no answer',
        ),
    ],
)
def test_inconsistent_table_is_refused_with_its_row(text, message):
    with pytest.raises(InputError, match=message):
        read_table(text)


def test_identical_repeated_columns_are_one_column():
    text = f"trial,{HEADER}\nt 1,p 1,control,t 1,cat\nt 1,p2,explanation,t 1,dog"
    assert list_answers(text) == EXPECTED
    assert [cells for _, cells in read_rows(Path("data.csv"), ["trial"])] == [{"trial": "t 1"}] * 2


@pytest.mark.parametrize("code", ["-99", "NA", "#N/A", "."])
def test_code_for_unanswered_is_no_answer(code):
    assert list_answers(f"{HEADER}\np1,control,t 1,{code}")[0][3] == ""


def test_class_or_translation_takes_precedence_over_a_code():
    values = {"response": {"-99": "cat", "skipped": ""}}
    text = f"{HEADER}\np1,control,t2,NA\np2,control,t2,-99\np3,control,t2,skipped"
    assert read_table(text, values=values)["answer"].tolist() == ["foil", "truth", ""]


def read_times(*cells):
    rows = [f"p{index};control;t2;cat;{cell}" for index, cell in enumerate(cells)]
    text = "\n".join([f"{HEADER.replace(',', ';')};time", *rows])
    return read_table(text, exclude={"fastest_ms": 200})["time"].fillna(-1).tolist()


def test_time_with_a_thousands_point_is_not_a_fast_response():
    assert read_times("850,5", "1.200", "-99") == [850.5, 1200, -1]
    assert read_times("850.5", "640.125", "700") == [850.5, 640.125, 700]
    with pytest.raises(InputError, match=r"row 3: the point in 1\.200"):
        read_times("850", "1.200")


def test_quantity_with_a_thousands_point_is_refused():
    assert [parse_quantity(cell) for cell in ("640.0", "1 200", "1.200,0")] == [640, 1200, 1200]
    assert number("1.200") == 1.2
    Path("counts.csv").write_text("trial,condition,n,chose_ai\nt2,control,2.000,1")
    with pytest.raises(InputError, match=r"row 2: the point in 2\.000"):
        responses_of(TRIALS, file="counts.csv", format="counts")
