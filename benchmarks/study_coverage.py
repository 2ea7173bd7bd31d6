"""How often the report's intervals hold the truth, and how often it gives each verdict, in simulated studies:
python -m benchmarks.study_coverage

The truth is taken in two ways: as the mean value of the simulated studies, and as the value in far larger studies.
"""

import argparse
from collections import Counter

import pandas as pd

from gensearch_study import compare
from tests.study.simulated import Design, simulated_study

LARGE_STIMULI = 1500
LARGE_PEOPLE = 40
LARGE_STUDIES = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--stimuli", type=int, default=Design.stimuli)
    parser.add_argument("--people", type=int, default=Design.people)
    parser.add_argument("--ease", type=float, default=Design.ease, help="log odds of a right answer")
    args = parser.parse_args()

    design = Design(args.stimuli, args.people, args.ease)
    comparisons = [compare(simulated_study(design, seed), args.resamples, seed) for seed in range(args.studies)]
    found = pd.concat(comparison.summary for comparison in comparisons)
    large = Design(LARGE_STIMULI, LARGE_PEOPLE, args.ease)
    in_large = pd.concat(compare(simulated_study(large, seed), 0).summary for seed in range(LARGE_STUDIES))

    table = pd.DataFrame(index=found.index.unique())
    with_interval = found.dropna(subset="low")
    for name, values in (("mean", found.value), ("large", in_large.value)):
        table[name] = values.groupby("measure").mean()
        truth = table[name][with_interval.index]
        table[f"holds {name}"] = truth.between(with_interval.low, with_interval.high).groupby("measure").mean()
    table["SD"] = found.value.groupby("measure").std()
    table["half width"] = (found.high - found.low).groupby("measure").mean() / 2
    print(f"{args.studies} studies of {design}, in which the model is one more observer like the people")
    print(table.to_string(float_format="{:.3f}".format))
    verdicts = Counter(conclusion[:2] for comparison in comparisons for conclusion in comparison.conclusions)
    for (question, verdict), count in sorted(verdicts.items()):
        print(f"{count:5} {question} {verdict}")


if __name__ == "__main__":
    main()
