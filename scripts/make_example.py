"""Write examples/judged_answers.csv: made-up verdicts of an LLM judge, a few of them labelled."""

import csv
from pathlib import Path

import numpy as np

PASS_RATES = {"2026-01": 0.62, "2026-02": 0.63, "2026-03": 0.68, "2026-04": 0.67, "2026-05": 0.55}
SPECIFICITY, SENSITIVITY, UNITS, LABELS = 0.75, 0.95, 600, 250


def main() -> None:
    random = np.random.default_rng(1)
    with (Path(__file__).parents[1] / "examples" / "judged_answers.csv").open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["month", "judge", "truth"])
        for index, (month, rate) in enumerate(PASS_RATES.items()):
            truth = random.random(UNITS) < rate
            judge = random.random(UNITS) < np.where(truth, SENSITIVITY, 1 - SPECIFICITY)
            truth, judge = (np.where(passed, "pass", "fail") for passed in (truth, judge))
            truth[0 if index else LABELS :] = ""
            writer.writerows(zip([month] * UNITS, judge, truth, strict=True))


if __name__ == "__main__":
    main()
