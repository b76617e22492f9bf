"""One table of responses, as each program would have saved it.

A writer takes the folder and the table: participant, condition, trial, response, rt (in ms), image,
and the `left` and `right` choices. It returns the configuration of `responses`.
"""

import csv
import json

import numpy as np
import pandas as pd

ARMS = {"control": "A", "explanation": "B"}
ADDRESSES = {"IPAddress": "192.0.2.77", "RecipientEmail": "someone@example.org", "Lat": "51.50722"}


def with_presentation(responses, trials, seed=0):
    table, generator = responses.merge(trials, on="trial"), np.random.default_rng(seed)
    swapped = generator.random(len(table)) < 0.5
    return table.assign(
        left=table["truth"].mask(swapped, table["foil"]),
        right=table["foil"].mask(swapped, table["truth"]),
        rt=generator.integers(300, 3000, len(table)),
    )[[*responses, "rt", "image", "left", "right"]]


def long_csv(folder, table):
    table.to_csv(folder / "long.csv", index=False)
    return {"file": folder / "long.csv"}


def european_csv(folder, table):
    names = {"participant": "Proband", "response": "Antwort", "rt": "Zeit"}
    table = table.assign(rt=table["rt"] / 1000, condition=table["condition"].map(ARMS))
    text = table.rename(columns=names).to_csv(index=False, sep=";", decimal=",")
    (folder / "de.csv").write_text(f"Größere Studie;;\n\n{text};;;\n", "cp1252", newline="\r\n")
    return {
        "file": folder / "de.csv",
        "encoding": "cp1252",
        "time_unit": "s",
        "columns": {"participant": "proband", "response": "Antwort", "time": "Zeit"},
        "values": {"condition": {"A": "control", "B": "explanation"}},
    }


def excel(folder, table):
    table.to_excel(folder / "book.xlsx", index=False, startrow=2, startcol=1)
    return {"file": folder / "book.xlsx"}


def parquet(folder, table):
    table.astype({"trial": "category"}).to_parquet(folder / "table.parquet")
    return {"file": folder / "table.parquet"}


def wide_tsv(folder, table):
    wide = table.pivot(
        index=["participant", "condition"], columns="trial", values=["response", "rt"]
    )
    wide.columns = [f"{trial}_{role}" for role, trial in wide.columns]
    wide.reset_index().drop(columns="participant").to_csv(
        folder / "wide.tsv", sep="\t", index=False
    )
    columns = {"response": "{trial}_response", "time": "{trial}_rt"}
    return {"file": folder / "wide.tsv", "columns": columns}


def folders_by_arm(folder, table):
    for (condition, name), own in table.groupby(["condition", "participant"]):
        (folder / condition).mkdir(exist_ok=True)
        own[["trial", "response", "rt"]].to_csv(folder / condition / f"{name}.csv", index=False)
    return [{"file": folder / arm, "condition": arm} for arm in ARMS]


def _jspsych_runs(table):
    for (name, condition), own in table.groupby(["participant", "condition"]):
        run = [
            {"trial_type": "preload", "success": True, "subject_id": name, "condition": condition},
            {"trial_type": "html-keyboard-response", "stimulus": "<p>Hi</p>", "response": " "},
        ]
        for row in own.itertuples():
            address = f"https://example.org/img/{row.trial}.png?v=2"
            stimulus = address if row.rt % 2 else f'<p>Which?</p><img src="{address}">'
            shown = {"stimulus": stimulus, "rt": row.rt}
            pressed = {"choices": [row.left, row.right], "response": int(row.response == row.right)}
            run.append({"trial_type": "image-button-response", **shown, **pressed})
        yield name, [trial | {"trial_index": index} for index, trial in enumerate(run)]


def jspsych_csv(folder, table):
    trials = pd.DataFrame([t for _, run in _jspsych_runs(table) for t in run], dtype=object)
    trials["choices"] = trials["choices"].map(json.dumps, na_action="ignore")
    trials.to_csv(folder / "jspsych.csv", index=False, quoting=csv.QUOTE_ALL)
    return {"file": folder / "jspsych.csv", "format": "jspsych"}


def jspsych_json(folder, table):
    (folder / "runs").mkdir()
    for name, run in _jspsych_runs(table):
        (folder / f"runs/{name}.json").write_text(json.dumps(run))
    (folder / "runs/abandoned.json").write_text('[{"trial_type": "preload"}]')
    return {"file": folder / "runs", "format": "jspsych"}


def jatos(folder, table):
    pieces = [f"{json.dumps(run[:3])}{json.dumps(run[3:])}\n" for _, run in _jspsych_runs(table)]
    (folder / "jatos.txt").write_text("".join(pieces))
    return {"file": folder / "jatos.txt", "format": "jspsych"}


def qualtrics(folder, table):
    """A block for each condition, whose loops are numbered."""
    loops = {trial: str(n) for n, trial in enumerate(table["trial"].unique(), start=1)}
    not_people = ["1", "9", "Offline Survey Preview", "256", "Synthetic"]
    rows = [{"ResponseId": f"R_{one}", "Status": one, "1_A": "anything"} for one in not_people]
    for name, own in table.groupby("participant"):
        rows.append({"ResponseId": name, "Status": "0", **ADDRESSES})
        for row in own.itertuples():
            question = f"{loops[row.trial]}_{ARMS[row.condition]}"
            rows[-1] |= {question: row.response, f"{question.lower()} Page Submit": row.rt / 1000}
    names = list(pd.DataFrame(rows))
    headers = [
        dict.fromkeys(names, "Which,\nof two?"),
        {n: json.dumps({"ImportId": n}) for n in names},
    ]
    pd.DataFrame(headers + rows).to_csv(folder / "qualtrics.csv", index=False)
    return {
        "file": folder / "qualtrics.csv",
        "format": "qualtrics",
        "columns": {"response": "{trial}_{condition}", "time": "{trial}_{condition}_Page Submit"},
        "values": {
            "trial": {number: trial for trial, number in loops.items()},
            "condition": {block: arm for arm, block in ARMS.items()},
        },
    }


def gorilla(folder, table):
    rows = []
    for row in table.itertuples():
        event = {"Participant Private ID": row.participant, "randomiser": row.condition}
        event |= {"Reaction Time": row.rt, "ANSWER": row.left, "answer": row.trial}
        for screen, zone, response in (
            ("Guess", "continue_button", ""),
            ("Guess", "response_button_text", row.response),
            ("Confidence", "response_slider_endValue", "70"),
        ):
            rows.append(event | {"Screen Name": screen, "Zone Type": zone, "Response": response})
    text = pd.DataFrame(rows).to_csv(index_label="Event Index") + "END OF FILE"
    (folder / "gorilla.csv").write_text(text, "utf-8-sig")
    return {
        "file": folder / "gorilla.csv",
        "format": "gorilla",
        "columns": {"trial": "answer", "condition": "randomiser"},
        "where": {"Screen Name": "Guess"},
    }


def psychopy(folder, table):
    (folder / "data").mkdir()
    for (name, condition), own in table.groupby(["participant", "condition"]):
        keys = np.where(own["response"] == own["left"], "['f']", "['f', 'j']")
        trials = own[["trial", "left", "right"]].assign(keys=keys, seconds=own["rt"] / 1000)
        rows = pd.concat([pd.DataFrame({"consent.x": ["[0.1]"]}), trials])
        rows = rows.assign(participant=name, condition=condition)
        rows.to_csv(folder / f"data/{name}_2027.csv", index=False, encoding="utf-8-sig")
        (folder / f"data/{name}_2027.log").write_text("0.1 EXP window opened")
    (folder / "data/crashed.csv").write_text("")
    return {
        "file": folder / "data",
        "format": "psychopy",
        "columns": {"response": "keys", "time": "seconds", "left": "left", "right": "right"},
        "values": {"response": {"f": 0, "j": 1}},
    }


WRITERS = [
    *(long_csv, european_csv, excel, parquet, wide_tsv, folders_by_arm),
    *(jspsych_csv, jspsych_json, jatos, qualtrics, gorilla, psychopy),
]
