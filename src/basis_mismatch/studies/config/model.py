"""The config, as models. Their descriptions become the JSON Schema that editors show."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from basis_mismatch.measurements.settings import Record
from basis_mismatch.studies.config.fields import (
    LIST,
    NUMBER,
    WORD,
    Count,
    Index,
    Number,
    Positive,
    Section,
    Variance,
    names_code,
    word,
)
from basis_mismatch.studies.config.figure import Figure, JointFigure

MOST_TRIALS = 10**8
MOST_POINTS = 10**4
MOST_SOURCES = 500
REALISATIONS = 50
_MODELS = ["none", "grid", "unstructured", "sensors", "coupling", "near-field", "kernel"]
_SHAPES = {"laplace": 1.0, "gaussian": 2.0, "uniform": math.inf}


def _shape(value: Any) -> Any:
    return _SHAPES.get(word(value), value) if isinstance(value, str) else value


def typed(value: Any) -> Any:
    """Options have no declared types, so text that reads as a number is taken for one."""
    if isinstance(value, dict):
        return {name: typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            return value
    return value


def _name_or_file(value: Any) -> Any:
    return value.strip() if isinstance(value, str) and names_code(value) else word(value)


Decibels = Annotated[float, Field(ge=-100, le=300), NUMBER]
Trials = Annotated[int, Field(ge=1, le=MOST_TRIALS), NUMBER]
Options = Annotated[dict[str, Any], BeforeValidator(typed)]
Ends = tuple[Number, Number]
ArrayFile = Annotated[str, Field(strict=True, pattern=r"\.([nN][pP][yYzZ]|[mM][aA][tT])(:|$)")]


def _or_name(field: str) -> BeforeValidator:
    """Let a section be written as the value of its main field alone."""
    return BeforeValidator(lambda value: {field: value} if isinstance(value, str) else value)


class KernelChoice(Section):
    """The shape of an atom."""

    name: str = Field(description="A kernel's name, product, or file.py:name.")
    samples: Count | list[Number] | list[list[Number]] | ArrayFile | None = Field(
        None,
        description="How many samples an atom has, or where they lie: a list of numbers or of "
        "coordinates, or FILE[:VARIABLE]. Default: in a grid study, K.",
    )
    step: Positive | None = Field(None, description="The spacing of counted samples.")
    unit: str | None = Field(None, description="That of a position, for a scene's figure.")
    range: Ends | list[Ends] | None = Field(
        None,
        description="The positions that grids and searches cover, as [low, high] for each "
        "coordinate. Default: the kernel's own range.",
    )
    options: Options = Field({}, description="Further arguments of the kernel, such as width.")
    factors: list[Annotated["KernelChoice", _or_name("name")]] = Field(
        [], description="For a product: the kernel of each axis, with its samples."
    )


class Mismatch(Section):
    """What is wrong with the dictionary."""

    model: Annotated[str, Field(examples=_MODELS), BeforeValidator(_name_or_file)] = Field(
        "none", description=f"{', '.join(_MODELS)}, or file.py:function."
    )
    options: Options = Field({}, description="Those of coupling, near-field or your function.")
    kernel: Annotated[KernelChoice, _or_name("name")] | None = Field(
        None,
        description="For the model `kernel`: the true one. Its samples default to the study's.",
    )
    variance: Variance | None = Field(None, description="σe², in grid cells² or per entry.")
    shape: Annotated[float, Field(ge=0.1), BeforeValidator(_shape)] = Field(
        2.0, description="Grid errors: 1 or laplace, 2 or gaussian, uniform, or any other s."
    )
    off_grid: bool = Field(
        False, description="Grid study: the data come from the perturbed dictionary."
    )
    gain_std: Variance = Field(0.0, description="Sensors: of each sample's relative gain.")
    phase_std: Variance = Field(0.0, description="Sensors: of its phase, in radians.")
    sample_std: Variance = Field(0.0, description="Sensors: of its place or time.")


class SourceChoice(Section):
    """The sources of a scene, in the kernel's own units."""

    positions: Annotated[list[Number] | list[list[Number]], LIST] | None = Field(
        None, description="One for each source: a number, or a list of coordinates."
    )
    gap: Number | list[Number] | None = Field(
        None, description="Adds a source this far beyond the last of `positions`."
    )
    count: Annotated[int, Field(ge=0, le=MOST_SOURCES), NUMBER] | None = Field(
        None, description="How many to draw at random in each trial, from 0 to 500."
    )
    range: Ends | list[Ends] | None = Field(
        None,
        description="Where they are drawn, as [low, high] for each coordinate. Default: the "
        "kernel's range.",
    )
    separation: Variance | list[Variance] = Field(
        0.0, description="Their least distance, which holds in at least one coordinate."
    )
    powers_db: Decibels | list[Decibels] = Field(0.0, description="For all, or one for each.")
    profile: Annotated[Literal["flat", "exponential"], WORD] = Field(
        "flat", description="exponential: power falls along the first coordinate."
    )
    decay_db: Annotated[float, Field(ge=0, le=300), NUMBER] = Field(
        10.0, description="How far an exponential profile falls across the range."
    )
    correlation: Annotated[float, Field(ge=0, le=1), NUMBER] = Field(
        0.0, description="Between the amplitudes of any two sources."
    )
    generator: str | None = Field(None, description="file.py:function, which draws the sources.")
    options: Options = Field({}, description="Further arguments of the generator.")


class NoiseChoice(Section):
    """How a scene's noise departs from white and Gaussian. Its variance stays the same."""

    correlation: Annotated[float, Field(gt=-1, lt=1), NUMBER] = Field(
        0.0, description="Between neighbouring measurements: first-order autoregressive noise."
    )
    degrees_of_freedom: Annotated[Number, Field(gt=2)] | None = Field(
        None, description="Heavy tails: Student's t with this many."
    )
    bits: Annotated[int, Field(ge=1, le=32), NUMBER] | None = Field(
        None, description="Quantise each real value of the data to this many bits."
    )


class GridChoice(Section):
    """The positions of the atoms that a grid solver chooses from. Give one of these."""

    step: Positive | list[Positive] | None = Field(
        None, description="Its multiples within the range; or a step for each coordinate."
    )
    oversampling: Annotated[Count, Field(le=10**6)] | None = Field(
        None, description="The kernel's own grid, with so many points to a cell."
    )
    points: list[Number] | list[list[Number]] | Annotated[str, Field(strict=True)] | None = Field(
        None, description="A list, FILE[:VARIABLE], or file.py:function, which may take `kernel`."
    )


class Training(Section):
    """How an estimator of your own is trained, at each point of the sweep."""

    function: str = Field(description="file.py:function, which returns a dict of arrays.")
    trials: Trials = Field(2000, description="How many it gets.")
    options: Options = Field({}, description="Its further arguments.")


class Estimator(Section):
    """One estimator of a study."""

    name: str = Field(
        description="A built-in name, file.py:function or function.m, with or without bice-."
    )
    label: str | None = Field(None, description="Its name in the tables and the figure.")
    options: Options = Field({}, description="Further arguments of the solver.")
    oversampling: Count | None = Field(None, description="Short for grid: {oversampling: …}.")
    grid: GridChoice | None = Field(
        None, description="In a scene: its own, in place of the study's."
    )
    trials: Trials | None = Field(None, description="Run it on only the first so many trials.")
    files: Annotated[list[str], LIST] = Field(
        [], description="For your own: files or folders that a child process of it reads."
    )
    train: Annotated[Training, _or_name("function")] | None = Field(
        None, description="For your own: what makes its argument `trained`."
    )


class Setting(Section):
    """What is simulated. Any of these can be swept."""

    measurements: Count | None = Field(
        None, description="N, the length of y. Default: from a matrix, if one is given."
    )
    atoms: Count | list[Count] | None = Field(
        None, description="Grid study: K, the columns of H, or the cells along each coordinate."
    )
    sparsity: Count | None = Field(
        None, description="Grid study: L, the non-zero amplitudes; their mean if Bernoulli."
    )
    probability: Annotated[float, Field(gt=0, lt=1), NUMBER] | None = Field(
        None, description="Bernoulli support: P, in place of sparsity."
    )
    support: Annotated[Literal["random", "bernoulli"], WORD] | list[Index] = Field(
        "random", description="Grid study: random, bernoulli, or a list of atoms counted from 0."
    )
    separation: Count = Field(1, description="Random support: the least gap, in grid cells.")
    amplitudes: Annotated[Literal["gaussian", "sign"], WORD] | None = Field(
        None,
        description="gaussian, or sign: ±1, or a uniform phase if complex. Default: gaussian, but "
        "sign in a scene without snapshots.",
    )
    signal_energy: Positive | None = Field(None, description="Grid study: σθ² = E‖θ‖². Default: 1.")
    amplitude_variance: Positive | None = Field(
        None, description="v = σθ²/L, in place of signal_energy."
    )
    snr_db: Decibels | None = Field(
        None, description="The SNR in dB. This or noise_variance is required."
    )
    noise_variance: Variance | None = Field(
        None, description="σ², in place of snr_db. Zero is no noise."
    )
    convention: Annotated[Literal["basis-mismatch", "bernoulli-oracle"], WORD] = Field(
        "basis-mismatch",
        description="Grid study: with basis-mismatch, SNR = σθ²/(Nσ²). With bernoulli-oracle, "
        "SNR = v/σ², and errors are divided by N.",
    )
    field: Annotated[Literal["real", "complex"], WORD] | None = Field(
        None,
        description="real or complex. Default: real, unless the kernel or a matrix is complex.",
    )
    sensing: str | None = Field(
        None,
        description="gaussian, sign, subsample (N random samples), none, or FILE[:VARIABLE]. "
        "Default: gaussian, but none in a scene.",
    )
    dictionary: str | None = Field(
        None,
        description="Grid study: H from FILE[:VARIABLE], in place of sensing and kernel.",
    )
    derivative: str | None = Field(None, description="H′ from FILE[:VARIABLE], with dictionary.")
    kernel: Annotated[KernelChoice, _or_name("name")] | None = Field(
        None,
        description="A name, or a section. A scene needs one. Default: the identity.",
    )
    grid: GridChoice | None = Field(
        None,
        description="The positions of the atoms. Default: in a scene the kernel's own, and "
        "otherwise the middles of equal cells.",
    )
    delay_offset: Number = Field(
        0.0, description="Grid study: moves the grid by this part of a cell."
    )
    mismatch: Annotated[Mismatch, _or_name("model")] = Field(
        Mismatch.model_construct(), description="A model's name, or a section."
    )
    vectors: Count | None = Field(
        None, description="Grid study: a trial is one dictionary with so many vectors."
    )
    sources: Annotated[SourceChoice, _or_name("generator")] | None = Field(
        None, description="Makes this a study of a scene, whose truth belongs to no grid."
    )
    snapshots: Count | None = Field(None, description="In a scene: T vectors. Default: 1.")
    noise: NoiseChoice = Field(
        NoiseChoice.model_construct(), description="In a scene: colour, heavy tails, quantisation."
    )
    tell_count: bool = Field(True, description="In a scene: estimators get the number of sources.")
    seed: Index = Field(0, description="Every random draw derives from it.")


class Study(Setting):
    """One Monte-Carlo experiment, with its table and figure."""

    sweep: dict[str, Annotated[list[Any], LIST]] = Field(
        {}, description="Values by key, such as snr_db or mismatch.variance. Several make a grid."
    )
    skip_impossible: bool = Field(
        False, description="Leave out points of the sweep that cannot be run, such as L > N."
    )
    estimators: Annotated[list[Annotated[Estimator, _or_name("name")]], LIST] = Field(
        [], description="Each a name, or a section."
    )
    bounds: Annotated[list[Annotated[str, BeforeValidator(_name_or_file)]], LIST] = Field(
        [], description="Bounds and formulas to set beside the estimators."
    )
    measures: Annotated[list[str], LIST] = Field(
        [], description="Your own, each as file.py:function."
    )
    trials: Trials = Field(2000, description="Trials at each point of the sweep.")
    realisations: Annotated[int, Field(ge=2, le=2000), NUMBER] = Field(
        REALISATIONS, description="Grid study: the dictionaries in each block of 2,000 trials."
    )
    figure: Figure = Field(Figure.model_construct(), description="How the study is drawn.")


class Config(Section):
    """A basis-mismatch config file."""

    studies: dict[str, Study] = Field({}, description="Studies by name; each gets results/NAME/.")
    records: dict[str, Record] = Field(
        {}, description="Measurement files by name; each gets results/records/NAME/."
    )
    figures: dict[str, JointFigure] = Field(
        {}, description="Further figures by name; each is results/figures/NAME.png and .pdf."
    )
    estimators: Annotated[list[Annotated[Estimator, _or_name("name")]], LIST] = Field(
        [], description="Added to those of every study."
    )
    ranking: bool = Field(False, description="Also rank each study's estimators, on one page.")
    claims: bool = Field(False, description="Also check the papers' claims against simulation.")
    memory_limit_mb: Count | None = Field(
        None,
        description="Refuse a job that needs more. Default: what this machine allows; on a "
        "cluster, no limit.",
    )
