"""Remove what could name a participant, or reveal a completion code, from a configuration."""

import re
from typing import Any

from explainee.config.sources import Source
from explainee.config.study import Study

REDACTED = "(not recorded)"
IDENTIFYING_COLUMN = re.compile(
    r"id$|name|mail|worker|subject|participant|session|user|\bip", re.IGNORECASE
)


def redact_configuration(study: Study) -> dict[str, Any]:
    configuration = study.model_dump(mode="json", serialize_as_any=True)
    links = configuration["study_kit"]["completion"]
    links.update({task: REDACTED for task, link in links.items() if link})
    for key, exports in (
        ("responses", study.response_exports),
        ("drawings", study.drawing_exports),
    ):
        blocks = (
            configuration[key] if isinstance(configuration[key], list) else [configuration[key]]
        )
        for block, export in zip(blocks, exports, strict=False):
            if isinstance(block, dict):
                _redact_source(block, export)
    return configuration


def _redact_source(block: dict[str, Any], source: Source) -> None:
    block["file"] = source.public_name
    if "participant" in block["values"]:
        block["values"]["participant"] = REDACTED
    participant_column = block["columns"].get("participant", "").casefold()
    for column in block["where"]:
        if column.casefold() == participant_column or IDENTIFYING_COLUMN.search(column):
            block["where"][column] = REDACTED
    if block["sheet"] and source.alias:
        block["sheet"] = REDACTED
