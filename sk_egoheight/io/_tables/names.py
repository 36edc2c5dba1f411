"""What columns and their units are called, in every kind of table."""

import math
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import product
from unicodedata import category, normalize

# The last two cannot be read, but the message should then be about tables.
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


def name_key(text: str) -> str:
    """Text without the differences of case, spacing, encoding and a full stop."""
    visible = text if text.isascii() else "".join(c for c in text if category(c) != "Cf")
    return " ".join(normalize("NFKC", visible).casefold().split()).rstrip(".")


def column_key(header: str) -> str:
    """`Height (cm)` becomes `height_cm`."""
    return re.sub(r"[\W_]+", "_", name_key(header)).strip("_")


@lru_cache(maxsize=4096)
def spelling(text: str) -> str:
    """`Gyro X (°/s)` becomes `gyroxdegs`: the form in which names and units are compared."""
    text = name_key(text.replace("º", "°")).replace("°", "deg").replace("μ", "u")
    return re.sub(r"[\W_]+", "", text)


def words(header: str) -> list[str]:
    """`leftKnee.x2` becomes left, knee, x and 2."""
    return re.findall(r"[^\W\d_]+|\d+", name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))


def _units(factors: dict[str, float], scale: float = 1.0) -> dict[str, float]:
    return {unit: scale * factor for units, factor in factors.items() for unit in units.split()}


def _metric(short: str, prefix: str) -> str:
    return f"{short}m {prefix}metre {prefix}metres {prefix}meter {prefix}meters"


METRES = _units(
    {
        _metric("", ""): 1.0,
        _metric("d", "deci"): 0.1,
        _metric("c", "centi"): 0.01,
        _metric("m", "milli"): 0.001,
        _metric("k", "kilo"): 1000.0,
        "in inch inches": 0.0254,
        "ft feet": 0.3048,
    }
)
DEGREES = _units({"deg degs degree degrees": 1.0, "rad radian radians": 180 / math.pi})
SECONDS = _units(
    {
        "s sec secs second seconds": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us usec micros microseconds": 1e-6,
        "ns nsec nanos nanoseconds": 1e-9,
        "min mins minutes": 60.0,
    }
)
_CENTIMETRES = _units(METRES, 100) | {"ftin": 30.48}
_HERTZ = _units({"fps hz framess": 1.0})
_SPEEDS = _units({"ms mps ms1 msec": 1.0, "cms": 0.01, "kmh kph kmph": 1 / 3.6, "mph": 0.44704})
_ACCELERATIONS = _units({"ms2 mss msec2 mps2": 1.0, "g gs": 9.80665, "mg": 0.00980665})
_ANGULAR_SPEEDS = _units({"rads rads1 radsec": 1.0, "degs degs1 degsec dps": math.pi / 180})
UNITS = {*_CENTIMETRES, *DEGREES, *SECONDS, *_HERTZ, *_SPEEDS, *_ACCELERATIONS, *_ANGULAR_SPEEDS}
OTHER_UNITS = {"frame", "frames", "samples", "px", "pixels", "h", "hours", "knots", "yd", "miles"}
_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
_TYPO_SIMILARITY = 0.82  # Two swapped letters out of six pass; `state` for `start` does not.
_SHORTEST_TYPO = 5  # letters; shorter words resemble each other by chance


@dataclass(frozen=True)
class Meaning:
    """One thing that a column can hold.

    A header gives it if it is one of `names`, perhaps with one of `units`, whose values are the
    factors to the package's own unit. A header only looks like it if it has a word out of `like`.
    If `is_critical`, a lookalike is an error, since to ignore it could make the result wrong.
    """

    names: list[str]
    like: str = ""
    units: dict[str, float] = field(default_factory=dict)
    is_critical: bool = False
    is_path: bool = False


def _names(*patterns: str) -> list[str]:
    """Expand `a|b c|` to ac, a, bc and b."""
    return [
        "".join(parts)
        for pattern in patterns
        for parts in product(*(choices.split("|") for choices in pattern.split()))
    ]


def _axes(meaning: str, names: str, units: dict[str, float], like: str = "") -> dict[str, Meaning]:
    spelt_out = "|".join(name for name in names.split("|") if len(name) > 2) or names
    return {
        f"{meaning}{axis}": Meaning(
            _names(f"|field {names} {axis} |axis", f"{axis} |axis {spelt_out}"), like, units
        )
        for axis in "xyz"
    }


_FILE = "|file|filename|filepath|path|name"
_NUMBER = "|id|no|nr|num|number"
_PEOPLE = "person|subject|participant|actor|wearer|walker|performer|patient|volunteer|athlete|user"
_CAMERA = "camera|cam|lens|gopro|phone|device|glasses|mount|mounting"
_ACCELERATION = "accel|accl|acc|acceleration|accelerometer"

MEANINGS = {
    "video": Meaning(
        _names(
            f"video|clip|movie|recording {_FILE}", "videos|frames|folder|path", "file |name|path"
        ),
        "video|clip|movie",
        is_path=True,
    ),
    "motion": Meaning(
        _names(f"motion|poses|pose|mocap|motioncapture|capture|bvh|amc|c3d|trc {_FILE}"),
        "motion|mocap",
        is_path=True,
    ),
    "imu": Meaning(_names(f"imu|accelerometer {_FILE}|csv|table|log|data"), "imu", is_path=True),
    "person": Meaning(
        _names(f"{_PEOPLE}|subj {_NUMBER}|name|code|initials", "pid|subid"),
        f"{_PEOPLE}|subj|people|persons|subjects|participants",
        is_critical=True,
    ),
    "action": Meaning(_names("action|activity|exercise|movement|task |name|type|label"), "action"),
    "mount": Meaning(
        _names("|camera mount|mounting|placement |position|location|point|type", "cameraposition"),
        "mount|mounted|mounting|placement",
    ),
    "background": Meaning(_names("background|bg |type"), "background"),
    "height": Meaning(
        _names(
            f"|true|measured|gt|groundtruth |{_CAMERA} height |abovefloor|aboveground|fromfloor",
            f"height |of|ofthe {_CAMERA}",
            "camera|cam h|ht",
        ),
        "height|heights|ht",
        _CENTIMETRES,
    ),
    "fov": Meaning(
        _names("|camera|lens fov|fieldofview|angleofview|viewangle"),
        "fov|hfov|vfov|dfov|fovx|fovy|of view",
        DEGREES,
    ),
    "fps": Meaning(
        _names("|video|camera fps|framerate|framespersecond"), "fps|framerate|frame rate", _HERTZ
    ),
    "rate": Meaning(
        _names("rate", "mocap|motion|amc rate|fps|framerate|frequency", "sample|sampling rate"),
        "hz|frequency",
        _HERTZ,
    ),
    "offset": Meaning(
        _names("|time|sync|clock|video|mocap|start offset"),
        "offset|sync|delay|lag|time shift",
        SECONDS,
        is_critical=True,
    ),
    "speed": Meaning(
        _names("|mean|average|avg |walking|walk|gait speed|velocity"), "speed|pace", _SPEEDS
    ),
    "distance": Meaning(
        _names("|walking|walked|walk|total distance|dist |walked", "path|walk length"),
        "distance",
        METRES,
    ),
    "step_length": Meaning(_names("step length|len|size"), "step length|stride", METRES),
    "ceiling": Meaning(_names("ceiling |height", "roomheight"), "ceiling", _CENTIMETRES),
    "path_width": Meaning(_names("path|corridor|hallway width"), "path width", METRES),
    "start": Meaning(_names("start|begin |time", "t|time|clip start"), "start|begin", SECONDS),
    "end": Meaning(_names("end|stop |time", "t|time|clip end"), "end|stop", SECONDS),
    "time": Meaning(
        _names(
            "time|t|seconds|secondselapsed|elapsed|elapsedtime|timeelapsed|reltime|relativetime",
            "|canonical|capture|tracking|sensor|frame|video|unix timestamp|time",
            "epoch|epoc|accelerometertimestampsincereboot",
        ),
        "time|timestamp|millis|milliseconds",
        SECONDS,
        is_critical=True,
    ),
    "frame": Meaning(_names(f"frame {_NUMBER}|index|idx", "fnum|frames"), "frame"),
    "image": Meaning(_names(f"image|img {_FILE}", "file |name")),
    **_axes(
        "accel_",
        f"{_ACCELERATION}|totalacceleration|accelerometeracceleration|arss|gf",
        _ACCELERATIONS,
    ),
    **_axes("a", "a", _ACCELERATIONS),
    **_axes(
        "linear_accel_",
        "|".join(_names("linear|lin|user|free acc|accel|acceleration")),
        _ACCELERATIONS,
    ),
    **_axes("", "|", _ACCELERATIONS),
    **_axes(
        "gyro_",
        "gyro|gyr|gyroscope|gyrorotation|angularvelocity|angvel|rotationrate|omega|wrss|w|g|as",
        _ANGULAR_SPEEDS,
        "gyro|gyr|gyroscope|angular",
    ),
    # These only look like one of the above.
    "other": Meaning(
        _names(
            f"body|standing|frame|image|video|door|table|{_PEOPLE} height",
            f"{_PEOPLE} age|sex|gender|weight|mass",
            "stature|heightpx|subframe|componenttimestamp|timecode",
        ),
        units=_CENTIMETRES | SECONDS,
    ),
}


@cache
def _spellings() -> dict[str, dict[str, str]]:
    index: dict[str, dict[str, str]] = {}
    for name, meaning in MEANINGS.items():
        endings = {"": ""} | {lead + unit: unit for lead in ("in", "") for unit in meaning.units}
        for start, (ending, unit) in product(meaning.names, endings.items()):
            index.setdefault(start + ending, {}).setdefault(name, unit)
    return index


def meanings_of(header: str) -> dict[str, str]:
    """Return what a header can give, each with the unit that it names, or "" for none."""
    if exact := _spellings().get(spelling(header)):
        return exact
    # Where there is no unit to mistake it for, a remark in brackets changes nothing.
    bare = _spellings().get(spelling(_BRACKETS.sub("", header)), {})
    return {name: "" for name in bare if not MEANINGS[name].units}


def has_unknown_unit(header: str, name: str) -> bool:
    """Whether a header names this quantity in a unit that cannot be converted."""
    *stem, last = words(header) or [""]
    stems = [spelling(_BRACKETS.sub("", header))]
    if last in UNITS or last in OTHER_UNITS:
        stems.append("".join(stem))
    return bool(MEANINGS[name].units) and any(stem in MEANINGS[name].names for stem in stems)


@lru_cache(maxsize=4096)  # Many recordings share their headers.
def looks_like(header: str, name: str) -> bool:
    """Whether a header that gives nothing has a word of this meaning, or is a misspelling of it."""
    meaning, parts = MEANINGS[name], words(header)
    if meaning.like and re.search(rf"\b({meaning.like})\b", " ".join(parts)):
        return True
    stem = "".join(part for part in parts if part not in UNITS)
    alike = [each for each in meaning.like.split("|") if each[:1] == stem[:1]]
    is_typo = len(stem) >= _SHORTEST_TYPO and get_close_matches(stem, alike, 1, _TYPO_SIMILARITY)
    return bool(is_typo) or has_unknown_unit(header, name)
