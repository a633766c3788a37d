"""Numbers as people write them: rounded to their errors, and with SI prefixes."""

import math
import re
from collections.abc import Collection

_POWERS = {"f": -15, "p": -12, "n": -9, "µ": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12}
_PREFIXES = {power: prefix for prefix, power in _POWERS.items()}
_POWERS |= {"u": -6, "μ": -6}
_UNIT = re.compile(f"([{''.join(_POWERS)}]?)(s|Hz|V|A|W|m|eV|Pa|Ω)")
# Nobody counts in kiloseconds or megametres.
_HIGHEST = {"s": 0, "m": 3}


def prefixed(size: float, unit: str) -> tuple[float, str]:
    """A unit that suits a size, and its worth in the given one: 7e-10 s gives 1e-12 and 'ps'."""
    match = _UNIT.fullmatch(unit)
    if not match or not 0 < size < math.inf or 0.1 <= size < 1e4:
        return 1.0, unit
    given, base = _POWERS[match[1]], match[2]
    power = given + 3 * math.floor(math.log10(size) / 3 + 1e-9)
    power = min(max(power, min(_PREFIXES)), max(_HIGHEST.get(base, max(_PREFIXES)), given))
    return 10.0 ** (power - given), _PREFIXES[power] + base


def with_unit(value: float, unit: str, digits: int = 6) -> str:
    """'1.5005 GHz' for 1500500000 Hz."""
    factor, unit = prefixed(abs(value), unit)
    return f"{value / factor:z.{digits}g} {unit}".rstrip()


def with_error(value: float, error: float, unit: str = "") -> str:
    """A value to the second digit of its error: '49.831 ± 0.012' or '688.3 ± 1.2 ps'."""
    factor, unit = prefixed(_size(value, error), unit)
    return f"{_rounded(value / factor, error / factor)} {unit}".rstrip()


def column(
    name: str, unit: str, values: Collection[float], errors: Collection[float]
) -> tuple[str, list[str]]:
    """A column's title and cells. The unit is in the title, unless the cells need prefixes."""
    sizes = list(map(_size, values, errors))
    suits = all(size >= 1e-3 for size in sizes) and prefixed(max(sizes, default=1), unit)[0] == 1
    if suits or not _UNIT.fullmatch(unit):
        return titled(name, unit), list(map(with_error, values, errors))
    return name, [with_error(*pair, unit) for pair in zip(values, errors, strict=True)]


def titled(name: str, unit: str) -> str:
    """A quantity with its unit, if it has one."""
    return f"{name} ({unit})" if unit else name


def counted(count: int, noun: str) -> str:
    """'1 row' or '2 rows'."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _size(value: float, error: float) -> float:
    return max(abs(value), error) if error < math.inf else abs(value)


def _rounded(value: float, error: float) -> str:
    if not 0 < error < math.inf:
        return f"{value:.6g}" + (" ± inf" if error > 0 else "")
    if error >= max(1e7, 10 * abs(value)):  # Rounded to such an error, the value would be lost.
        return f"{value:.6g} ± {error:.2g}"
    size = max(abs(value), error)
    exponent = 0 if 1e-3 <= size < 1e7 else 3 * math.floor(math.log10(size) / 3)
    value, error, size = (number / 10.0**exponent for number in (value, error, size))
    decimals = max(min(1 - math.floor(math.log10(error)), 14 - math.floor(math.log10(size))), 0)
    text = f"{value:z.{decimals}f} ± {max(error, 10.0**-decimals):.{decimals}f}"
    return f"({text})e{exponent}" if exponent else text
