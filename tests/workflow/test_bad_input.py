"""A fault stops the run before the network's work, with a message and no traceback."""

import pytest
from archives import serving, zipped
from studies import NETWORK_RULES


def refusal(study):
    run = study.run(fails=True)
    assert run.count(*NETWORK_RULES) == {}
    assert "Traceback" not in run.output and "launch.py" not in run.output
    return run.output


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("study.yaml", "sead: 1", "study.yaml, line 16, `sead`: unknown key. Write `seed`"),
        ("trials.csv", "x,x.png,bee,ant", "trials.csv, row 10: there is no image images/x.png"),
        ("responses.csv", "p,control,t0,wasp", "responses.csv, row 146: 'wasp' names neither"),
        ("drawings.csv", "p,t99,bee,[]", "drawings.csv, row 34: the study has no trial 't99'"),
    ],
    ids=["key", "image", "response", "drawing"],
)
def test_a_bad_line(unstarted, file, line, message):
    with (unstarted.folder / file).open("a") as table:
        table.write(line)
    assert message in refusal(unstarted)


def test_a_wrong_checksum(awkward):
    with serving({"images.zip": zipped({"a.png": "."})}) as server:
        awkward.configure(images={"url": f"{server.url}/images.zip", "checksum": "md5:" + "0" * 32})
        assert "images.zip does not have the configured checksum" in refusal(awkward)
