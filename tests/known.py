"""Public tables that are kept outside the project, and the known optima. Benchmarks use these too."""

import os
from pathlib import Path

ROOT = Path(__file__).parent.parent
REFERENCE = Path(os.environ.get("VARSEL_REFERENCE", ROOT.parent / "shared" / "data" / "reference"))
CALENDAR = ["year", "day_of_year", "month", "day", "weekday"]
PUBLIC = {
    "knmi_5stations": {"target": "lelystad_radiation", "time": "date", "lags": 2},
    "germany_5stations_demand": {
        "target": "demand",
        "time": "date",
        "lags": 2,
        "squares": ["*_tmax", "*_tmin"],
        "calendar": CALENDAR,
    },
    "tecator": {"target": "fat"},
    "gasoline": {"target": "octane"},
    "hitters": {"target": "Salary"},
}
BEST_KNOWN = {
    "solar": -36.896967,
    "electricity": -8427.5901,
    "cancer": -13.502434,
    "knmi_5stations": -15.543251,
    "germany_5stations_demand": -53.581813,
    "tecator": -1.1008307,
}
