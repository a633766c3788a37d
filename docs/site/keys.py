"""The tables of keys in the reference for studies. Run this to renew them from the models."""

import re
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from basis_mismatch.studies.config import figure, model

PAGE = Path(__file__).parents[1] / "study-reference.md"
_TABLE = re.compile(r"(<!-- keys: (\w+) -->\n)(?:\|.*\n)*")


def renewed(text: str) -> str:
    """`text` with the table of the model that each comment names."""
    models = vars(model) | vars(figure)
    return _TABLE.sub(lambda found: found[1] + _table(models[found[2]]), text)


def _table(section: type[BaseModel]) -> str:
    rows = ["| Key | Meaning | Default |", "|---|---|---|"]
    for name, field in section.model_fields.items():
        meaning, _, default = (field.description or "").partition(" Default: ")
        cells = f"`{name}`", meaning.rstrip("."), default.rstrip(".") or _default(field)
        rows.append(f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |")
    return "\n".join(rows) + "\n"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if isinstance(value, bool | str):
        return f"`{str(value).lower()}`"
    return f"{value:g}" if isinstance(value, int | float) else ""


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
