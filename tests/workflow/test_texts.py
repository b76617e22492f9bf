import pandas as pd
import yaml
from archives import serving
from corpora import CUES, planted_corpus, save_distilbert
from studies import Page, Study


def test_a_planted_corpus_from_its_address_to_the_report(tmp_path):
    too_long = pd.DataFrame(
        [("superb <b> " + "w1 " * 20, "positive", "test")], columns=planted_corpus().columns
    )
    corpus = pd.concat([planted_corpus(), too_long]).to_csv(index=False).encode()
    options = {"embeddings": "random", "seeds": 2, "epochs": 3, "uniform_control": False}
    options |= {
        "tests": {"steps": 20},
        "transformer": {"name": str(save_distilbert(tmp_path / "bert"))},
    }
    study = Study(tmp_path)
    with serving({"planted.csv": corpus}) as server:
        options["texts"] = f"{server.url}/planted.csv"
        (tmp_path / "study.yaml").write_text(
            yaml.safe_dump({"name": "attention", "attention": options})
        )
        study.run("attention")

    scores = study.table("classifiers").set_index("encoder")
    assert (scores["macro_f1"][["bilstm", "average"]] > 0.9).tolist() == [True] * 4
    assert scores["texts"]["transformer"] == 30
    assert study.table("exclusions")["reason"].tolist() == ["too long or short for the transformer"]
    tokens = pd.read_parquet(study.results / "tables/tokens.parquet").query(
        "encoder != 'transformer'"
    )
    tops = tokens.loc[tokens.groupby(["encoder", "seed", "row"])["loo"].idxmax(), "tokens"]
    assert len(tops) == 4 * 31 and tops.isin(CUES.values()).all()
    taus = study.table("correlations").set_index(["encoder", "pair", "predicted_class"])["tau_mean"]
    assert set(taus["average"]["attention_loo"].index) == {*CUES, "overall"}
    page = Page(study.results / "report.html")
    assert (
        f"τ is {taus['bilstm', 'attention_gradient', 'overall']:.2f}".replace("-", "−") in page.text
    )
    assert "Published" not in page.text

    study.configure(
        attention=options | {"encoders": ["average"], "tests": {"steps": 5}, "transformer": None}
    )
    assert study.run().count("train_encoder", "probe_attention") == {"probe_attention": 2}
    assert set(study.table("correlations")["encoder"]) == {"average"}
