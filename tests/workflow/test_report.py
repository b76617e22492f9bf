import base64
import hashlib
import re

from studies import Page


def test_the_report_is_one_file_with_the_tables_numbers(finished):
    page = Page(finished.results / "report.html")
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    for model in finished.table("models").itertuples():
        assert f"{model.loo_mse:.4f}" in page.text
    table = base64.b64encode((finished.results / "tables/trials.csv").read_bytes()).decode()
    assert f"data:text/csv;base64,{table}" in page.addresses


def test_a_study_that_is_too_small_says_so_first(finished):
    text = Page(finished.results / "report.html").text
    assert text.index("This study cannot tell whether") < text.index("Without a map")
    assert "needs 15 images whose map has content" in text
    assert not re.search(r"\bnan\b", text)


def test_simulation_is_marked_before_the_findings_and_in_every_output(finished):
    text = Page(finished.results / "report.html").text
    assert text.index("The responses and drawings are simulated") < text.index("Without a map")
    assert "SIMULATED" in (finished.results / "figures/panels.svg").read_text()
    assert finished.provenance()["simulated"] == ["responses", "drawings"]
    assert all("SIMULATED" in path.read_text() for path in finished.results.glob("paper/*"))
    for table in ("trials", "models", "hypotheses", "effects", "responses"):
        assert set(finished.table(table)["simulated"]) == {"responses and drawings"}


def test_provenance_has_every_inputs_digest_and_how_the_maps_were_made(finished):
    provenance = finished.provenance()
    inputs = [*finished.folder.glob("*/t?.*"), *finished.folder.glob("*.*[vt]")]
    assert provenance["inputs"] == {
        str(path.relative_to(finished.folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in inputs
    }
    assert provenance["explainers"]["cam"]["monte_carlo"] is None
    assert provenance["explainers"]["teaching"]["monte_carlo"]["mean_samples"] == 20
    (run,) = provenance["explainers"]["cam"]["runs"]
    assert (run["device"][:3], run["precision"]) == ("CPU", "float32")


def test_snakemakes_own_report(study):
    study.run("--report", "snakemake.html")
    assert "panels.svg" in (study.folder / "snakemake.html").read_text()
