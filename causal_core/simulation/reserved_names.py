"""The names that an equation may call, and the keyword arguments that the library reserves."""

from collections.abc import Collection
from keyword import iskeyword

# The arity of each function.
FUNCTIONS = dict.fromkeys(["sin", "cos", "tan", "tanh", "atan", "exp", "log", "sqrt"], 1)
FUNCTIONS |= {"abs": 1, "sign": 1, "floor": 1, "min": 2, "max": 2, "mod": 2}

# The default arguments of each distribution. None marks a required argument.
DISTRIBUTIONS: dict[str, tuple[float | None, ...]] = {
    "normal": (0.0, 1.0),  # mean, standard deviation
    "uniform": (0.0, 1.0),  # low, high
    "exponential": (1.0,),  # mean
    "laplace": (0.0, 1.0),  # location, scale
    "lognormal": (0.0, 1.0),  # mean and standard deviation of the logarithm
    "student": (None,),  # degrees of freedom
    "poisson": (None,),  # mean
    "bernoulli": (None,),  # probability of 1
}

CONSTANTS = ("t", "pi")

# The keyword arguments of simulate, sweep and method_map, which also take parameters as keywords.
RESERVED_KEYWORDS = (
    "L",
    "seed",
    "seeds",
    "observation_noise",
    "E",
    "tau",
    "lag",
    "exclusion",
    "standardize",
    "squared",
    "pair",
    "methods",
    "model",
    "executor",
    "progress",
)


def derive_keyword(source_name: str, used_names: Collection[str]) -> str:
    """Return the keyword by which a parameter is passed in Python.

    A name that the library or Python reserves gains trailing underscores until it is not in `used_names`:
    ``tau`` becomes ``tau_``. Any other name is unchanged.
    """
    if source_name not in RESERVED_KEYWORDS and not iskeyword(source_name):
        return source_name
    keyword = f"{source_name}_"
    while keyword in used_names:
        keyword += "_"
    return keyword
