"""The `explainee` command."""

import argparse
import os
import shlex
import shutil
import sys
from importlib import metadata
from pathlib import Path

from explainee.errors import InputError

PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package, and a checkout has it at the top.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parents[1]
RUN_HELP = """\
usage: explainee run [TARGET] [--configfile FILE] [Snakemake's arguments]

Runs the configured study; without --configfile, the working directory's study.yaml, or the demo.

targets:
  all        the report (the default)
  maps       the trials and their maps
  compare    each explainer's readability and faithfulness; it needs no responses
  study_kit  power, cost, a preregistration and the browser study; it needs no data
  attention  whether the attention of text classifiers explains them
  black_box  boosted trees on the trials' features, explained
  embeddings PCA, t-SNE and UMAP of a layer
  layers     what each layer keeps of an image
  generator  train a style-based generator, and test its counterfactuals
  archive    the study without names or images, to share
  plan       only what decides the shards, so that --dry-run can then list them all

common arguments:
  -n, --dry-run         list the jobs that would run
  -c, --cores N         the default is all
  -d, --directory DIR   the study's folder
  --profile slurm       submit to a cluster, once `explainee init --slurm` has written that profile
  --sdm conda           run the jobs in conda environments

`snakemake --help` lists the rest."""


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="explainee", description="Predict what people will conclude from saliency maps."
    )
    parser.add_argument("--version", action="version", version=metadata.version("explainee"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run a study, or the demo")
    init = commands.add_parser("init", help="write a small example study to start from")
    init.add_argument("folder", type=Path, nargs="?", help="the default is my-study")
    init.add_argument(
        "--slurm", action="store_true", help="write only a Slurm profile, by default to this folder"
    )
    check = commands.add_parser("check", help="list every problem with a study's files")
    check.add_argument("--configfile", type=Path, nargs="+", help="the default is study.yaml")
    check.add_argument("-d", "--directory", type=Path, default=Path(), help="the study's folder")
    check.add_argument(
        "--ids", type=Path, metavar="FILE", help="write each participant's id, number and exclusion"
    )
    serve = commands.add_parser("serve", help="host a study kit, and collect its answers")
    serve.add_argument("--host", default="127.0.0.1", help="the default is this machine alone")
    serve.add_argument("--port", type=int, default=8000, help="the default is 8000")
    export = commands.add_parser("export", help="write the collected answers as tables")
    export.add_argument(
        "--jatos", type=Path, nargs="+", default=[], help="result files, or folders"
    )
    export.add_argument(
        "--without", nargs="+", default=[], metavar="PARTICIPANT", help="withdraw these first"
    )
    export.add_argument(
        "--prolific",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="Prolific's export of submissions; returned ones are excluded",
    )
    withdraw = commands.add_parser("withdraw", help="exclude participants from every later export")
    withdraw.add_argument(
        "participants",
        nargs="+",
        metavar="PARTICIPANT",
        help="a number such as P0007, or a recruitment id",
    )
    withdraw.add_argument("--erase", action="store_true", help="also delete their answers for good")
    erase_ids = commands.add_parser("erase-ids", help="delete all recruitment ids for good")
    backup = commands.add_parser(
        "backup", help="copy the answers and their kit, also while serving"
    )
    backup.add_argument("destination", type=Path, help="a new directory")
    for command in (serve, export):
        command.add_argument("kit", type=Path, nargs="?", help="the default is results/*/study_kit")
    for command in (serve, export, withdraw, erase_ids, backup):
        command.add_argument(
            "--data", type=Path, help="the answers' directory, or collected/<name>"
        )
    if sys.argv[1:2] == ["run"]:  # argparse would take Snakemake's arguments for its own
        run(sys.argv[2:])
        return
    arguments = parser.parse_args()
    try:
        if arguments.command == "init" and arguments.slurm:
            print(f"Set your cluster in {write_profile(arguments.folder or Path())}.")
        elif arguments.command == "init":
            start_study(arguments.folder or Path("my-study"))
        elif arguments.command == "check":
            check_files(arguments.configfile, arguments.directory, arguments.ids)
        else:
            collect(arguments)
    except (InputError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def run(arguments: list[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(RUN_HELP)
        return
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", f"{WORKFLOW}/Snakefile"]
    os.execv(sys.executable, [*snakemake, *arguments])


def start_study(folder: Path) -> None:
    from explainee.example import write_example  # pandas would delay every other command

    write_example(folder, WORKFLOW)
    write_profile(folder)
    print(f"Wrote an example study. Read {folder / 'study.yaml'}, then run it:")
    print(f"  cd {shlex.quote(str(folder))} && explainee run")


def write_profile(folder: Path) -> Path:
    if (profile := folder / "slurm/config.yaml").exists():
        raise InputError(f"{profile} would be overwritten. Edit it, or remove it first.")
    profile.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(WORKFLOW / "profiles/slurm/config.yaml", profile))


def collect(arguments: argparse.Namespace) -> None:
    from explainee.collect import administration, serving

    match arguments.command:
        case "serve":
            serving.serve(arguments.kit, arguments.data, arguments.host, arguments.port)
        case "export":
            administration.export(
                arguments.kit,
                arguments.data,
                arguments.jatos,
                arguments.without,
                arguments.prolific,
            )
        case "withdraw":
            administration.withdraw(arguments.data, arguments.participants, arguments.erase)
        case "erase-ids":
            administration.erase_ids(arguments.data)
        case "backup":
            administration.back_up(arguments.data, arguments.destination)


def check_files(files: list[Path] | None, directory: Path, ids: Path | None) -> None:
    from explainee.checking import check_study, summary
    from explainee.files.tables import write_csv

    files, ids = [file.resolve() for file in files or ()], ids and ids.resolve()
    os.chdir(directory)
    if ids and (ids.exists() or ids.is_relative_to(Path("results").resolve())):
        raise InputError(f"{ids} exists, or is among the results. Name a new file elsewhere.")
    if not files and not Path("study.yaml").is_file():
        raise InputError(f"{Path.cwd()} has no study.yaml. Give --directory or --configfile.")
    checked = check_study(files or [Path("study.yaml")], WORKFLOW / "scripts")
    print(*summary(checked), sep="\n", flush=True)
    if ids and not checked.participants.empty:
        write_csv(checked.participants, ids)
    if problems := checked.problems.listed():
        sys.exit("\n".join(["", *problems, "", f"{len(problems):,} to mend."]))
    print("No problems so far." if checked.unchecked else "No problems.")
