"""jsPsych from npm, at the locked versions, as one script that loads nothing else."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from explainee.errors import InputError

MANIFESTS = [
    Path(__file__).with_name("web") / f"{name}.json" for name in ("package", "package-lock")
]
SCRIPTS = ("jspsych", "@jspsych/plugin-preload")
SOURCE_MAP = re.compile(r"^//# sourceMappingURL=.*$", re.MULTILINE)  # it names a third party


def bundle_jspsych() -> str:
    if not shutil.which("npm"):
        raise InputError(
            "The study kit needs npm, to fetch jsPsych. Install Node.js, and run again."
        )
    with TemporaryDirectory() as scratch:
        for manifest in MANIFESTS:
            shutil.copy(manifest, scratch)
        command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"npm could not fetch jsPsych. Check the network.\n{done.stderr}")
        files = (
            Path(scratch, "node_modules", name, "dist/index.browser.min.js") for name in SCRIPTS
        )
        scripts = [SOURCE_MAP.sub("", file.read_text(encoding="utf-8")) for file in files]
    locked = json.loads(MANIFESTS[1].read_bytes())["packages"]
    credits = [
        f"// {path.removeprefix('node_modules/')} {one['version']}, {one['license']} licence"
        for path, one in locked.items()
        if path
    ]
    return "\n".join([*credits, *scripts])
