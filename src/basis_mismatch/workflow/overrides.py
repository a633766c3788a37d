"""Values given with `--config`, which Snakemake hands over as text wherever they are nested."""

from collections.abc import Sequence
from typing import Any

import yaml


def with_types(config: dict[str, Any], entries: Sequence[str]) -> dict[str, Any]:
    """`config`, with the values of the `key=value` entries as a config file would give them."""
    for entry in entries:
        key, _, text = entry.partition("=")
        try:
            untyped, typed = yaml.load(text, yaml.BaseLoader), yaml.safe_load(text)
        except yaml.YAMLError:
            continue  # Snakemake takes it for plain text too.
        config = _retyped(config, {key: untyped}, {key: typed})
        config = _retyped(config, untyped, typed)  # A module may get just this section.
    return config


def _retyped(value: Any, untyped: Any, typed: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(untyped, dict)):
        return typed if value == untyped else value
    given = dict(zip(untyped, zip(untyped.values(), typed.values(), strict=False), strict=False))
    return {key: _retyped(old, *given[key]) if key in given else old for key, old in value.items()}
