"""What the config's models are made of: checked types, and keys in one spelling."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _number(value: Any) -> Any:
    """YAML reads `1e-6` as text, and `yes` as a truth value that would pass for 1."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        raise ValueError(f"must be a number, not {value!r}") from None


def word(value: Any) -> Any:
    """A name in its one spelling, however it was typed."""
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def key(name: Any) -> str:
    """A key in its one spelling, however it was typed."""
    return str(name).strip().lower().replace("-", "_")


def swept_key(name: str) -> str:
    """A dotted key in its one spelling. The names of options keep theirs."""
    parts = name.strip().split(".")
    keys = [*map(key, parts)]
    end = keys.index("options") + 1 if "options" in keys else len(keys)
    spelled = ".".join(keys[:end] + parts[end:])
    return {"kernel": "kernel.name", "mismatch": "mismatch.model"}.get(spelled, spelled)


def _listed(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


NUMBER, WORD, LIST = BeforeValidator(_number), BeforeValidator(word), BeforeValidator(_listed)
Number = Annotated[float, Field(allow_inf_nan=False), NUMBER]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), NUMBER]
Variance = Annotated[float, Field(ge=0, allow_inf_nan=False), NUMBER]
Count = Annotated[int, Field(ge=1), NUMBER]
Index = Annotated[int, Field(ge=0), NUMBER]


class Section(BaseModel):
    """A part of the config: keys in any letter case, and no unknown ones."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, ser_json_inf_nan="strings"
    )

    @model_validator(mode="before")
    @classmethod
    def _spelling(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spelled = {key(name): value for name, value in given.items()}
        if len(spelled) < len(given):
            raise ValueError("a key is given twice, in two spellings")
        # A key with nothing after it, as when its lines are commented out, keeps its default.
        return {n: v for n, v in spelled.items() if v is not None or n not in cls.model_fields}


def names_code(text: str) -> bool:
    """Whether it names a function of the user's, in Python or Octave."""
    return ".py" in text or text.strip().endswith(".m")
