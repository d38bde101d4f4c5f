"""Score each sequence, or fit a model for each entity: here, or on a Dask cluster."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import polars as pl

from ensue.counts.cluster import run_on
from ensue.counts.jobs import Job
from ensue.data.columns import entities_of
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError
from ensue.models.base import Model, fitted

Prepare = Callable[[Sequences], Sequences]


def score_each(model: Model, source: Any, *, client: Any = None, **options: Any) -> pl.DataFrame:
    """Each sequence's name, events and log-likelihood, in the order of the names.

    `source` is files or a frame, which are read as the model's training file was.
    """
    fitted(model)

    def work(log: Sequences, prepared: Prepare) -> list[pl.DataFrame]:
        log = prepared(log)
        names = [None] * len(log) if log.names is None else log.names.tolist()
        columns = {"events": log.lengths, "log_likelihood": model.log_likelihood(log)}
        return [pl.DataFrame({"sequence": names} | columns)]

    tables = _run(client, source, work, like=model, **options)
    return pl.concat(tables, how="vertical_relaxed").sort(pl.all())


def fit_each(model: Model, source: Any, *, client: Any = None, **options: Any) -> dict[Any, Model]:
    """A copy of a model for each entity, fitted on its events alone.

    The entity is the `sequence` column, or the first of several, as in `sequence="robot+run"`.
    """
    if not isinstance(model, Model):
        raise SettingError(f"give a model, such as AugmentedMarkovModel(), not {model!r:.60}")

    def work(log: Sequences, prepared: Prepare) -> list[tuple[Any, Model]]:
        if log.names is None:
            raise DataError("name the column of the entities with sequence=")
        members = defaultdict(list)
        for number, entity in enumerate(entities_of(log.names.tolist())):
            members[entity].append(number)
        return [
            (name, model._blank_like().fit(prepared(log[own]))) for name, own in members.items()
        ]

    pairs = _run(client, source, work, **options)
    if len(models := dict(sorted(pairs, key=lambda each: str(each[0])))) < len(pairs):
        raise DataError(
            "an entity has whole sequences in several parts of the input; "
            "give one event in each row, or fit without client="
        )
    return models


def _run(
    client: Any,
    source: Any,
    work: Callable[..., list[Any]],
    chunk_size: int | None = None,
    **options: Any,
) -> list[Any]:
    job = Job.of(work, **options)
    done = job.run_here(source) if client is None else run_on(client, source, job, chunk_size)
    done.account.announce()
    return done.results
