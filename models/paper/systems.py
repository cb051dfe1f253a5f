"""The paper's systems by name, and the tables that they appear in. The command line imports this, so it is light."""

from typing import NamedTuple

LEARNERS = {"lr": "logistic", "fm": "fm", "gb": "xgboost"}
GROUPS = ("B", "TD", "CF", "TPI", "ALL", "TREND")
# Equation 6 is a factorization machine on the clicked items alone.
_BASELINES = {"mf": "fm:ALL", "trend": "gb:TREND"}


class System(NamedTuple):
    model: str
    groups: tuple[str, ...]

    def __str__(self) -> str:
        name = f"{self.model}:{'+'.join(self.groups)}"
        return {spelled: short for short, spelled in _BASELINES.items()}.get(name, name)

    @property
    def learner(self) -> str:
        return LEARNERS[self.model]


def parse_system(text: str) -> System:
    """
    >>> str(parse_system("GB:tpi+B"))
    'gb:B+TPI'
    """
    model, _, listed = _BASELINES.get(text.lower(), text).partition(":")
    groups = set(listed.upper().split("+"))
    if model.lower() not in LEARNERS or not groups <= set(GROUPS):
        raise ValueError(
            f"{text!r} is not mf, trend, or MODEL:GROUP+GROUP such as gb:B+TD+CF+TPI. "
            f"The models are {', '.join(LEARNERS)} and the groups {', '.join(GROUPS)}."
        )
    return System(model.lower(), tuple(group for group in GROUPS if group in groups))


class Comparison(NamedTuple):
    title: str
    rows: dict[System, System | None]  # each system, and the one that it is tested against


def against_first(systems: list[System]) -> dict[System, System | None]:
    return {system: None if system == systems[0] else systems[0] for system in systems}


def _against_first(names: str) -> dict[System, System | None]:
    return against_first([parse_system(name) for name in names.split()])


BEST_RECIPE = parse_system("gb:B+TD+CF+TPI")
_MF, _TREND, _TPI = map(parse_system, ("mf", "trend", "gb:TPI"))
TABLES = {
    3: Comparison("Table 3: TPI against the baselines", {_MF: None, _TREND: _MF, _TPI: _TREND}),
    4: Comparison(
        "Table 4: no items, TPI or all items, for each learner",
        {
            system: other
            for model in LEARNERS
            for system, other in _against_first(f"{model}:B+TD+CF {model}:B+TD+CF+TPI {model}:B+TD+CF+ALL").items()
        },
    ),
    5: Comparison(
        "Table 5: each feature group left out, then alone",
        _against_first("gb:B+TD+CF+TPI gb:TD+CF+TPI gb:B+CF+TPI gb:B+TD+CF gb:B+TD+TPI gb:B gb:TD gb:TPI gb:CF"),
    ),
}
