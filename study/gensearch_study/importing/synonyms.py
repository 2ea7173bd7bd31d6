"""The two tables in which a user rules on answers.

In `synonyms.csv`, an answer means a class wherever it was typed. In `near_misses.csv`, an answer is accepted only for
the stimuli of one true class, so that "dog" can be right for a puppy and still mean a dog elsewhere.
"""

import pandas as pd

from gensearch_core.errors import InputError
from gensearch_core.reading.files import blaming
from gensearch_study.files import read_text
from gensearch_study.importing.cells import FALSE
from gensearch_study.importing.folding import answer_key
from gensearch_study.importing.settings import ImportSettings
from gensearch_study.importing.tables import Row, Table, read_csv
from gensearch_study.stimuli import Paths, as_paths
from gensearch_study.study import Study
from gensearch_study.trials import OTHER

_YES = {"yes", "y", "x", "1", "1.0", "true", "t"}


def with_synonyms(settings: ImportSettings, paths: Paths | None) -> ImportSettings:
    """Return the settings with the rulings in these tables added, which may be of either kind.

    Raises:
        InputError: If a table lacks its columns, gives an answer two meanings, or has a ruling that is not yes or no.
    """
    synonyms = {name: list(words) for name, words in settings.synonyms.items()}
    accept = {name: list(words) for name, words in settings.accept.items()}
    meanings: dict[str, str] = {}
    for path in as_paths(paths or ()):
        with blaming(path):
            table = read_csv(read_text(path), _has_rulings, "the columns typed and means, or typed, truth and accept")
            for row in table.rows:
                typed = row.get(table.find("typed"))
                means = row.get(table.find("means"))
                truth = row.get(table.find("truth"))
                if typed and truth and _is_accepted(row, table.find("accept")):
                    accept.setdefault(truth, []).append(typed)
                elif typed and means and answer_key(typed) != answer_key(means):
                    first = meanings.setdefault(answer_key(typed), means)
                    if answer_key(first) != answer_key(means):
                        raise InputError(f"{row.place}: {typed} means {first} already; keep one")
                    synonyms.setdefault(means, []).append(typed)
    return settings.model_copy(update={"synonyms": synonyms, "accept": accept})


def synonym_table(study: Study, settings: ImportSettings) -> pd.DataFrame:
    """List every answer that was given, commonest first. `means` is empty where no class fits."""
    trials = pd.concat([table[["typed", "answer", "truth"]] for table in (study.people, study.model)])
    trials = trials.dropna(subset=["typed", "answer"])
    # An accepted near miss holds for one true class only, and must not come back as a synonym.
    accepted = {answer_key(word) for words in settings.accept.values() for word in words}
    is_near_miss = trials.typed.map(answer_key).isin(accepted) & (trials.answer == trials.truth)
    trials = trials[~is_near_miss]
    trials = trials.assign(typed=trials.typed.map(str.strip), means=trials.answer.replace(OTHER, ""))
    return trials[trials.typed != ""].value_counts(["typed", "means"]).reset_index(name="trials")


def _has_rulings(header: Table) -> bool:
    is_of_near_misses = header.find("truth") and header.find("accept")
    return bool(header.find("typed") and (header.find("means") or is_of_near_misses))


def _is_accepted(row: Row, column: str | None) -> bool:
    ruling = (row.get(column) or "no").casefold()
    if ruling not in _YES | FALSE:
        raise InputError(f"{row.place}: accept must be yes, no or empty, got {ruling!r:.40}")
    return ruling in _YES
