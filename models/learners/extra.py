"""The libraries of the `paper` install extra. Only training needs them."""

import warnings
from importlib import import_module
from types import ModuleType

_MODULES = {"logistic": "sklearn.linear_model", "fm": "myfm._myfm"}


def training_library(learner: str) -> ModuleType:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")
            return import_module(_MODULES[learner])
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"The {learner} learner needs the module {error.name}. In Clickwake's folder, run: pip install '.[paper]'"
        ) from error


def check_installed(learner: str) -> None:
    """Fail now, not at the first training."""
    if learner in _MODULES:
        training_library(learner)
