"""The demo."""

import ensue
from ensue.cli.commands.models import deciding_event
from ensue.cli.output import Printer
from ensue.cli.progress import working


def demo() -> None:
    days = ensue.datasets.seattle_weather()[0]
    past, last_year, printer = days[:-365], days[-365:], Printer(())
    models = {
        "overall frequencies": ensue.MarkovChain(0),
        "first-order chain": ensue.MarkovChain(1),
        "max chain, order 3": ensue.MaxMarkovChain(3),
        "chain, order 3": ensue.MarkovChain(3),
    }
    with working("fitting"):
        bits = {name: m.fit(past).surprise(days)[len(past) :].mean() for name, m in models.items()}
        model = ensue.MaxMarkovChain(3).fit(days)
        rules, chances = model.table(), model.predict_next(last_year, 3)
    print(f"Seattle's daily weather, 2012 to 2015: {len(days):,} days, from NOAA.\n")
    print("The first rule whose symbol is among the last 3 days predicts the next day:\n")
    printer.records([{k: v for k, v in rule.items() if k != "observed"} for rule in rules])
    print("\nEvidence: the days a rule decided. A pool's rules were evened out to fit the ranking.")
    print(f"\nAfter {', '.join(days[-3:])}: {deciding_event(model, days)}.\n")
    printer.records([{"symbol": label, "probability": p} for label, p in chances.items()])
    print("\nSurprise in 2015, after learning from 2012 to 2014 (lower is better):\n")
    printer.records([{"model": name, "bits_per_day": mean} for name, mean in bits.items()])
