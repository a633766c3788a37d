"""Units as headers spell them. They label the results; no value is ever converted."""

import re

_TIMES = {"s": "Hz", "ms": "kHz", "µs": "MHz", "ns": "GHz", "ps": "THz"}
_SPELLINGS = {
    **{unit.casefold(): unit for pair in _TIMES.items() for unit in pair},
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "min"),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("d", "day", "days"), "day"),
    **dict.fromkeys(("month", "months"), "month"),
    **dict.fromkeys(("yr", "year", "years"), "year"),
    "us": "µs",
    "kev": "keV",
    "db": "dB",
}
_SYMBOL = re.compile(
    r"[pnuµμmckMG]?(V|eV|A|W|Pa|m|g|N|T|Ω|Ohm|rad)|[mµμ]L|°[CF]?|K|%|ppm|cps|a\.u\."
    r"|(?i:volts?|dBm?|deg|degrees?|m?rad|radians?|counts)"
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[]\s*([^()\[\]]{1,20}?)\s*[)\]]")
# Circuit simulators name a column as a function of a quantity: dB(S21), ang_deg(S(2,1)) [].
_FUNCTION = re.compile(
    r"(?:(db)(?:20)?|(?:c?ang_?|phase_?)?(deg|rad)) ?\((.+)\)(?: ?\[\w*\])?", re.I
)
# They also name the voltage of a node and the current of a device: V(n001), V(a,b), Id(M1).
_PROBE = re.compile(r"(?:[Vv]|[Ii][bcdegsx]?)\(([\w:,.+-]+)\)")
JULIAN_DATE = re.compile(r"(?:[bhmr]|b[kmt]|[mr][bh]|hm)?jd[ _]?(?:tdb|utc|tt)?[-\d. ]*", re.I)
_PARAMETER = re.compile(r"[SYZ]\d\d", re.I)
_SUFFIXED = re.compile(r"(.+?)(?:\s+in\s+|\s*[_/]\s*|(?<! \w) )([^_/ ]+)")
# As in 'channel_A', these name a column more often than its unit.
_LETTERS = frozenset("ADHKNTW")
_PARTS = frozenset(("re", "im", "real", "imag", "imaginary", "abs", "arg"))
_LONGEST_NAME = 200


def split_unit(name: str) -> tuple[str, str]:
    """The quantity and unit in a name such as 'time (s)', 'time_s', 't/s' or 'seconds'."""
    if len(name) > _LONGEST_NAME:
        return name, ""
    name = name.replace("（", "(").replace("）", ")")
    if (match := _FUNCTION.fullmatch(name)) and not is_unit(match[3]):
        return match[3], "dB" if match[1] else match[2].lower()
    if (match := _PROBE.fullmatch(name)) and not is_unit(match[1]):
        return name, ""
    if JULIAN_DATE.fullmatch(name):
        return name, "day"
    if name.startswith("in ") and is_unit(name[3:]):
        return "", spelled(name[3:])
    if match := _BRACKETED.fullmatch(name):
        is_part = not _PARTS.isdisjoint(part.casefold() for part in match.groups())
        if match[1] and not is_part and not _PARAMETER.fullmatch(match[2]):
            return match[1], spelled(match[2])
    elif (match := _SUFFIXED.fullmatch(name)) and is_unit(match[2]) and match[2] not in _LETTERS:
        return match[1], spelled(match[2])
    elif len(name) > 2 and name.casefold() in _SPELLINGS:
        return name, spelled(name)
    return name, ""


def is_unit(text: str) -> bool:
    """Whether this is one of the usual units."""
    return text.casefold() in _SPELLINGS or bool(_SYMBOL.fullmatch(text))


def is_time(unit: str) -> bool:
    """Whether this is a unit of time, in its usual spelling."""
    return unit in (*_TIMES, "min", "h", "day")


def spelled(unit: str) -> str:
    """The usual spelling of a unit of time or frequency; any other unit as it is."""
    # Folding the case would turn millihertz into megahertz, and siemens into seconds.
    return unit if unit in ("mHz", "Ms", "mS", "uS") else _SPELLINGS.get(unit.casefold(), unit)


def frequency_unit(unit: str) -> str:
    """The unit of a frequency, where x has this unit."""
    return _TIMES.get(unit, f"cycles/{unit}" if unit else "cycles per unit of x")


def reciprocal_unit(unit: str) -> str:
    """The unit of a delay, where x has this unit."""
    times = {frequency: time for time, frequency in _TIMES.items()}
    return times.get(unit, f"1/{unit}" if unit else "per unit of x")
