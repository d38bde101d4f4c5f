"""How good the answers are: `ENSUE_DATA=folder python benchmarks/decisions.py [hdfs|robot|...]`."""

import sys
import time
from collections import defaultdict

import numpy as np
import polars as pl
from workloads import real_path

import ensue
from ensue import AugmentedMarkovModel, Blend, MarkovChain, Monitor, Outlook, Sequences, Watcher
from ensue.datasets.robot import FAULTS, TICKS_PER_SECOND, foraging_robot

SAMPLED = 79.05  # normal test sequences of hdfs for each one in the file


def hdfs_scores(model=None, seed=0):
    """False alarms, recall and F1."""
    table = pl.read_csv(real_path("hdfs"))
    monitor = Monitor(model, seed=seed).fit(Sequences.from_frame(table.filter(split="train")))
    false, true = (
        monitor.flag(Sequences.from_frame(table.filter(split="test", label=label)))
        for label in (0, 1)
    )
    f1 = 2 * true.sum() / (true.sum() + len(true) + SAMPLED * false.sum())
    return (
        false.mean(),
        true.mean(),
        f1,
    )


def helpdesk_errors(model, every=1):
    """Mean absolute error in days, ours and the activity's median's; and the 80% range's cover."""
    log = ensue.read(real_path("helpdesk"), ends=True)
    is_held, waits = np.arange(len(log)) % 5 == 4, defaultdict(list)
    for case in log[~is_held].apart():
        for activity, moment in zip(case[0][:-2], case.times, strict=False):
            waits[activity].append(case.times[-1] - moment)
    medians = {activity: np.median(each) for activity, each in waits.items()}
    outlook, rows = Outlook(model.fit(log[~is_held]), n_paths=1000), []
    for case in log[is_held][::every].apart():
        for length, activity in enumerate(case[0][:-2], 1):
            truth = case.times[-1] - case.times[length - 1]
            low, median, high = outlook.time_left(case.beginnings(length)).quantiles.values()
            errors = np.abs([median - truth, medians.get(activity, 0) - truth]) / 86_400
            rows.append([*errors, low <= truth <= high])
    return np.mean(rows, axis=0)


def alarms_of(model, log, rarity):
    watcher = Watcher(model, rarity)
    for robot, run in enumerate(log.apart()):
        for symbol, moment in zip(run[0], run.times.tolist(), strict=True):
            yield from watcher.observe(symbol, robot, moment)


def hdfs():
    for model in Blend(), MarkovChain(3):
        print(model, "false alarms {:.5f}, recall {:.4f}, F1 {:.3f}".format(*hdfs_scores(model)))


def helpdesk():
    for model in MarkovChain(1), Blend():
        print(model, "{:.2f} days against {:.2f}; cover {:.0%}".format(*helpdesk_errors(model)))


def robot():
    """Learn from 6 hours; watch 50 healthy hours, and 40 robots with each fault."""
    hour = 3600 * TICKS_PER_SECOND
    model = AugmentedMarkovModel().fit(foraging_robot(6 * hour).log)
    healthy = foraging_robot(5 * hour, 10, seed=1).log
    print("| `rarity` | False alarms an hour |", " | ".join(FAULTS), "|")
    print("| --- |" + " --: |" * (len(FAULTS) + 1))
    for rarity in 1e-2, 1e-3, 1e-4, 1e-5:
        cells = [f"{len(list(alarms_of(model, healthy, rarity))) / 50:.2f}"]
        for fault in FAULTS:
            log, onsets = foraging_robot(hour // 2, 40, fault, faults_from=1000, seed=2)
            delays, symbols = np.full(len(log), np.inf), {FAULTS[fault][1].behaviour, "reboot"}
            for alarm in alarms_of(model, log, rarity):
                delay = alarm.time - onsets[alarm.robot] / TICKS_PER_SECOND
                if delay >= 0 and (alarm.symbol in symbols or alarm.kind == "unlikely_step"):
                    delays[alarm.robot] = min(delays[alarm.robot], delay)
            missed = f", {np.isinf(delays).sum()} missed" * bool(np.isinf(delays).any())
            cells.append(f"{np.median(delays):.1f} s{missed}")
        print(f"| {rarity:g} |", " | ".join(cells), "|", flush=True)


def states():
    """A chain of 100,000 states with five steps from each."""
    random, size = np.random.default_rng(0), 100_000
    before = np.arange(size).repeat(5)
    model = MarkovChain().fit(np.tile(before, 4)[:, None], np.tile(random.permutation(before), 4))
    for name, arguments in {"shares": (), "steps_left": ([0], 1), "ahead": ([0], 20)}.items():
        Outlook(model).ahead()
        started = time.perf_counter()
        getattr(Outlook(model), name)(*arguments)
        print(f"{name}: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    for job in hdfs, helpdesk, robot, states:
        if job.__name__ in (sys.argv[1:] or [job.__name__]):
            job()
