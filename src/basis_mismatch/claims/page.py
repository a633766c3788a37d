"""The claims table for reading: Markdown, and one offline HTML page."""

import jinja2
import pandas as pd

from basis_mismatch.claims.claim import (
    CONFIRMED,
    CORRECTED,
    INCONCLUSIVE,
    STANDARD_ERRORS,
    UNEXPLAINED,
)

_MEANINGS = {
    CONFIRMED: "the simulation agrees with the printed value",
    CORRECTED: "it rejects the printed value and agrees with the corrected one",
    INCONCLUSIVE: "the two values differ, but it cannot tell them apart",
    UNEXPLAINED: "it rejects the corrected value",
}
_RULE = (
    f"A value is rejected when it misses the simulation by more than {STANDARD_ERRORS:g} standard "
    "errors plus, for an approximation, the tolerance shown. ≥ and ≤ mark a bound: the simulated "
    "value must lie on that side. “Printed” is what stands in the text we worked from."
)
_SIGNS = {"equals": "", "at least": "≥ ", "at most": "≤ "}
_COLUMNS = (
    "Claim",
    "Quantity",
    "Setting",
    "Printed",
    "Corrected",
    "Simulated",
    "Tolerance",
    "Verdict",
)

_MARKDOWN = """\
# The papers' claims against simulation

{{ rule }}

{% for verdict, count, meaning in tally %}
- **{{ verdict }}** ({{ count }}): {{ meaning }}
{% endfor %}
{% for paper, rows in papers %}

## {{ paper }}

| {{ columns | join(" | ") }} |
|{{ "---|" * columns | length }}
{% for row in rows %}
| {{ row | join(" | ") }} |
{% endfor %}
{% endfor %}
"""

_HTML = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The papers' claims against simulation</title>
<link rel="icon" href="data:,">
<style>
body { font: 14px/1.45 system-ui, sans-serif; max-width: 80rem; margin: 2rem auto; padding: 0 1rem;
       color: #222; background: #fff; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem;
         border-bottom: 1px solid #ddd; }
:is(th, td):is(:first-child, :nth-child(n+4)) { white-space: nowrap; }
:is(th, td):nth-child(n+4):not(:last-child) { text-align: right; }
.flagged { background: #fdf3ec; }
.flagged td:last-child { color: #a84300; font-weight: 600; }
</style>
</head>
<body>
<h1>The papers' claims against simulation</h1>
<p>{{ rule }}</p>
<ul>
{% for verdict, count, meaning in tally %}
<li><b>{{ verdict }}</b> ({{ count }}): {{ meaning }}</li>
{% endfor %}
</ul>
{% for paper, rows in papers %}
<h2>{{ paper }}</h2>
<table>
<thead><tr>{% for title in columns %}<th scope="col">{{ title }}</th>{% endfor %}</tr></thead>
{% for row in rows %}
<tr{% if row[-1] != confirmed %} class="flagged"{% endif %}>
{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table>
{% endfor %}
</body>
</html>
"""


def _cells(claims: pd.DataFrame) -> list[tuple[str, ...]]:
    return [
        (
            row["reference"],
            row["quantity"],
            row["setting"],
            f"{_SIGNS[row['relation']]}{row['printed']:.4g}",
            f"{_SIGNS[row['relation']]}{row['corrected']:.4g}",
            f"{row['simulated']:.4g}" + (f" ± {row['stderr']:.2g}" if row["stderr"] else ""),
            f"{row['tolerance']:.0%}" if row["tolerance"] else "",
            row["verdict"],
        )
        for row in claims.to_dict("records")
    ]


def render(claims: pd.DataFrame, *, html: bool) -> str:
    """The table as an HTML page, or as Markdown."""
    template = jinja2.Template(_HTML if html else _MARKDOWN, autoescape=html, trim_blocks=True)
    return template.render(
        rule=_RULE,
        tally=[(name, sum(claims["verdict"] == name), text) for name, text in _MEANINGS.items()],
        papers=[(paper, _cells(rows)) for paper, rows in claims.groupby("paper", sort=False)],
        columns=_COLUMNS,
        confirmed=CONFIRMED,
    )
