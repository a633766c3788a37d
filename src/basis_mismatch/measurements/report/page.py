"""The report's Jinja template. It is a module so that the workflow's fingerprints cover it."""

PAGE = """\
{% macro table(columns) %}
<div class="scroll"><table>
<thead><tr>{% for title in columns %}<th scope="col">{{ title }}</th>{% endfor %}</tr></thead>
<tbody>
{% for row in zip(*columns.values()) %}
<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</tbody>
</table></div>
{% endmacro %}
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Components of {{ file }}</title>
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin-bottom: .2rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 .4rem; }
p { margin: .4rem 0; }
img { width: 100%; }
.scroll { overflow: auto; max-height: 32rem; margin: .8rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .2rem .7rem; text-align: right; }
th { white-space: pre; position: sticky; top: 0; background: #fff; box-shadow: inset 0 -1px #555; }
tbody tr:nth-child(even) { background: #f3f5f7; }
.notes { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .5rem 1rem .5rem 2rem; }
.aside { color: #555; }
pre { white-space: pre-wrap; background: #f3f5f7; padding: .6rem; }
@media print { .scroll { max-height: none; } img { break-inside: avoid; } }
</style>
</head>
<body>
<h1>Components of {{ file }}</h1>
<p>{{ headline }}</p>
{% if verdicts %}
<ul class="notes">{% for text in verdicts %}<li>{{ text }}</li>{% endfor %}</ul>
{% endif %}
{% if components %}{{ table(components) }}{% endif %}
<p class="aside">{{ explanations | join(" ") }}</p>
{% if remarks %}
<ul class="aside">{% for text in remarks %}<li>{{ text }}</li>{% endfor %}</ul>
{% endif %}

<h2>Data and fit</h2>
{% if snapshots %}
<p class="aside">The figures and the comparison below show the first snapshot. The residual's
spectrum is that of all.</p>
{% endif %}
<img alt="The data and the fitted model" src="{{ images.fit }}">

<h2>Residual</h2>
<p class="aside">A good fit leaves a residual without pattern, and a spectrum that stays below the
threshold.</p>
<img alt="The residual and its spectrum" src="{{ images.residual }}">

{% if comparison %}
<h2>Components, beside grid OMP and BiCE</h2>
<p class="aside">Grid OMP picks its atoms from a fixed grid with steps of {{ cell }}, one for each
row of the table below. BiCE corrects those atoms to first order. The refined fit
needs no grid, and is the result. A dash marks a component near which OMP put no atom, or for which
BiCE has no solution.</p>
<img alt="The components with their error bars" src="{{ images.components }}">
{{ table(compared) }}
{% endif %}

<h2>How this was made</h2>
<pre>{{ command }}</pre>
<p class="aside">basis-mismatch {{ version }}. BiCE is the estimator of Bernhardt, Boyer, Marcos and
Larzabal, IEEE Transactions on Signal Processing, 2016.</p>
</body>
</html>
"""
