"""The config's JSON Schema, for editors. Run as a module, this prints it."""

import json
from typing import Any

from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.studies.config.catalogue import BOUNDS, SCENE_BOUNDS, SCENE_SOLVERS, SOLVERS
from basis_mismatch.studies.config.kernels import PRODUCT
from basis_mismatch.studies.config.model import Config
from basis_mismatch.studies.config.reading import NAME

# A YAML 1.1 parser hands over 1e-6 as text.
_NUMBER = r"^[-+]?[0-9.]+[eE][-+]?[0-9]+$"


def schema() -> str:
    """The models' schema, widened by the short forms that they accept."""
    root = Config.model_json_schema()
    _allow_numbers_as_text(root)
    sections = root["$defs"]
    for section in ("Mismatch", "KernelChoice", "Estimator", "SourceChoice", "Training"):
        sections[section]["type"] = ["object", "string"]
    sections["KernelChoice"]["examples"] = [*named_kernels(), PRODUCT]
    sections["Estimator"]["examples"] = [
        *(SOLVERS | SCENE_SOLVERS),
        *(f"bice-{n}" for n in SOLVERS if "H" in SOLVERS[n].told),
    ]
    sections["Mismatch"]["properties"]["shape"]["pattern"] += "|^(laplace|gaussian|uniform)$"
    study = sections["Study"]["properties"]
    study["bounds"]["items"]["anyOf"] = [{"enum": [*BOUNDS | SCENE_BOUNDS]}, {"pattern": r"\.py:"}]
    study["sweep"]["additionalProperties"] = {"type": ["array", "number", "string", "boolean"]}
    lists = [study[name] for name in ("estimators", "bounds", "measures")]
    lists += [root["properties"]["estimators"], sections["JointFigure"]["properties"]["studies"]]
    lists += [
        sections[s]["properties"][k] for s in ("Figure", "JointFigure") for k in ("show", "curves")
    ]
    for listed in lists:
        item = listed.pop("items")
        listed["anyOf"] = [{"type": listed.pop("type"), "items": item}, item]
    for names in ("studies", "records", "figures"):
        root["properties"][names]["propertyNames"] = {"pattern": f"^{NAME}$"}
    root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
    return json.dumps(root, indent=1) + "\n"


def _allow_numbers_as_text(node: Any) -> None:
    if isinstance(node, dict) and node.get("type") in ("number", "integer"):
        node.update(type=[node["type"], "string"], pattern=_NUMBER)
    for child in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        _allow_numbers_as_text(child)


if __name__ == "__main__":
    print(schema(), end="")
