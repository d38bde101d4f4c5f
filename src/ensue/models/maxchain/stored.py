"""A decision list from a model file."""

import numpy as np

from ensue.arrays import row_sums
from ensue.models.file import Contents, require
from ensue.models.maxchain.rules import N_FALLBACKS, Rules
from ensue.models.sparse_rows import check_steps


def checked_rules(contents: Contents, n_symbols: int, n_lags: int) -> Rules:
    """The rules in a model file, once they are known to index safely and to sum to 1."""
    types = np.int32, np.int64, np.int32, np.float64, np.float64, np.int64, np.int64, np.float64
    rules = Rules(*map(contents.array, Rules._fields, types))
    ranking, starts, following, shares, remainders, evidence, pools, background = rules
    require(all(part.min(initial=0) >= 0 for part in rules), "rules")
    require(ranking.max(initial=0) < n_symbols * n_lags, "ranking")
    require(len(np.unique(ranking)) == len(ranking), "ranking")
    require(
        len(ranking) + N_FALLBACKS == len(starts) - 1 == len(remainders) == len(evidence), "rules"
    )
    require(len(pools) == len(evidence) and len(background) == n_symbols + 1, "rules")
    check_steps(starts, following, shares, n_symbols)
    sums = np.append(row_sums(shares, starts) + remainders, background.sum())
    require(np.allclose(sums, 1) and background[-1] <= 0.75, "probabilities")
    require((remainders[np.diff(starts) == 0] == 1).all(), "probabilities")
    return rules
