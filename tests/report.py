"""Goldberg and Matarić's pseudo-code, corrected and transcribed. It imports nothing from ensue.

The comments give the report's line numbers. B is dense, and all arithmetic is exact.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

INITIAL = 0


@dataclass(eq=False)
class Sums:
    """Of a link or a two-link element. The moments are of finished visits only."""

    count: int = 0  # δ
    events: int = 0  # Σ
    finished: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)  # Σ²

    def move(self, other, count, stays, finished):
        part = Fraction(finished, self.finished or 1)
        moved = Sums(count, count + stays, finished, self.total * part, self.squares * part)
        for name, amount in vars(moved).items():
            setattr(self, name, getattr(self, name) - amount)
            setattr(other, name, getattr(other, name) + amount)


@dataclass(eq=False)
class Link:
    source: int
    target: int
    sums: Sums


@dataclass(eq=False)
class Element:
    entering: Link | None
    leaving: Link
    sums: Sums


def nearest(value):
    return math.floor(value + Fraction(1, 2))


class Report:
    def __init__(self, c):
        self.c = Fraction(c)
        self.symbol_of, self.first_state, self.b = [None], {}, [{}]
        self.links, self.elements = [], []
        self.start()

    def start(self):
        self.state, self.in_link, self.element, self.run = INITIAL, None, None, 0

    def observe(self, symbol):
        both = [self.in_link.sums, self.element.sums] if self.in_link else []
        if symbol == self.symbol_of[self.state]:  # 1-5
            self.run += 1
            for sums in both:
                sums.events += 1
            return
        for sums in both:  # 7-9
            sums.finished += 1
            sums.total += self.run
            sums.squares += self.run**2
        if symbol not in self.first_state:  # 10-18
            self.first_state[symbol] = len(self.b)
            self.symbol_of.append(symbol)
            for row in self.b:
                row[symbol] = self.first_state[symbol]
            self.b.append(dict(self.first_state))
        old, self.state = self.state, self.b[self.state][symbol]  # 19-20
        out_link = self.link(old, self.state)  # 21-27
        self.element = self.two_link(self.in_link, out_link)  # 32-40
        self.run = 1
        for sums in out_link.sums, self.element.sums:
            sums.count += 1
            sums.events += 1
        if self.in_link and self.differs(old):  # 42
            self.split(old)
        self.in_link = self.element.leaving

    def link(self, source, target):
        for link in self.links:
            if (link.source, link.target) == (source, target):
                return link
        self.links.append(Link(source, target, Sums()))
        return self.links[-1]

    def two_link(self, entering, leaving):
        for element in self.after(entering):
            if element.leaving is leaving:
                return element
        self.elements.append(Element(entering, leaving, Sums()))
        return self.elements[-1]

    def after(self, link):
        return [element for element in self.elements if element.entering is link]

    def differs(self, state):  # 1-12 of the split
        n_exits = sum(link.sums.count for link in self.links if link.source == state)
        y = [element for element in self.after(self.in_link) if element.sums.count]
        for element in y:
            p = Fraction(element.leaving.sums.count, n_exits)
            m = p * sum(other.sums.count for other in y)
            if (element.sums.count - m) ** 2 > self.c**2 * m * (1 - p):
                return True
        return False

    def split(self, state):
        new, symbol = len(self.b), self.symbol_of[state]  # 14-19
        self.symbol_of.append(symbol)
        self.b.append(self.b[state] | {symbol: new})
        self.in_link.target = self.b[self.in_link.source][symbol] = new
        for element in self.after(self.in_link):
            shared = element.leaving
            own = element.leaving = self.link(new, shared.target)  # 21-24, 34
            is_open = element is self.element
            r = Fraction(element.sums.count - is_open, (shared.sums.count - is_open) or 1)  # 33
            for name, amount in vars(element.sums).items():  # 25-31
                setattr(own.sums, name, amount)
                setattr(shared.sums, name, getattr(shared.sums, name) - amount)
            so_far = 0
            for onward in reversed(self.after(shared)):  # 32, 35-45
                sums = onward.sums
                count = nearest((so_far + sums.count) * r) - nearest(so_far * r)
                so_far += sums.count
                if count:
                    part = Fraction(count, sums.count)
                    stays = nearest((sums.events - sums.count) * part)
                    twin = self.two_link(own, onward.leaving)
                    sums.move(twin.sums, count, stays, nearest(sums.finished * part))

    def state_sums(self, state):  # section 2.3
        into = [vars(link.sums) for link in self.links if link.target == state]
        return Sums(**{name: sum(sums[name] for sums in into) for name in vars(Sums())})

    def chances(self, state):
        """The probability of each next symbol (section 2.2)."""
        sums = self.state_sums(state)
        counts = {self.symbol_of[state]: sums.events - sums.count}
        for link in self.links:
            if link.source == state:
                counts[self.symbol_of[link.target]] = link.sums.count
        return {symbol: Fraction(n, sum(counts.values())) for symbol, n in counts.items() if n}

    def probability(self, sequence):  # section 2.5.2
        best = 0
        for state in [s for s, symbol in enumerate(self.symbol_of) if symbol == sequence[0]]:
            p = 1
            for symbol in sequence[1:]:
                p *= self.chances(state).get(symbol, 0)
                state = state if symbol == self.symbol_of[state] else self.b[state].get(symbol, 0)
            best = max(best, p)
        return best
