"""Families that played no part in choosing the defaults. Tuning on one would end that."""

from collections.abc import Callable
from itertools import product

import numpy as np
from tasks import MOVES, Outcomes
from trials import Trial

Cell = tuple[int, int]
Numbers = tuple[int, ...]


def jugs() -> Trial:
    """Pour between jugs of 24, 13, 11 and 5 until three of them hold 8."""
    sizes = 24, 13, 11, 5

    def outcomes(held: Numbers, pour: Cell) -> Outcomes:
        (source, target), after = pour, list(held)
        amount = min(held[source], sizes[target] - held[target])
        after[source] -= amount
        after[target] += amount
        done = after == [8, 8, 8, 0]
        return [(1, tuple(after), done, done)]

    pours = [(i, j) for i, j in product(range(4), repeat=2) if i != j]
    return Trial.of_function(outcomes, (24, 0, 0, 0), pours, 50)


def crates() -> Trial:
    """Push two crates onto their marks in a 5x5 room. One in a corner is stuck for good."""
    room, marks = set(product(range(5), repeat=2)) - {(2, 2)}, {(0, 3), (4, 1)}

    def outcomes(state: tuple[Cell, frozenset[Cell]], move: Cell) -> Outcomes:
        (y, x), boxes = state
        to, beyond = ((y + k * move[0], x + k * move[1]) for k in (1, 2))
        if to in boxes and beyond in room - boxes:
            boxes = boxes - {to} | {beyond}
        done = boxes == marks
        return [(1, (to if to in room - boxes else (y, x), boxes), 10 if done else -0.1, done)]

    return Trial.of_function(outcomes, ((0, 0), frozenset({(1, 1), (3, 3)})), MOVES, 100)


def knapsack() -> Trial:
    """Take or leave each of 20 things in turn, with room for a third of their weight."""
    weights, prices = np.random.default_rng(900).integers(1, [[10], [30]], (2, 20)).tolist()

    def outcomes(state: Cell, take: int) -> Outcomes:
        thing, room = state
        take *= weights[thing] <= room
        return [(1, (thing + 1, room - take * weights[thing]), take * prices[thing], thing == 19)]

    return Trial.of_function(outcomes, (0, sum(weights) // 3), range(2), 20)


def fishery() -> Trial:
    """Catch up to half of a stock that regrows by chance. A greedy fleet empties the sea."""

    def outcomes(stock: int, tenths: int) -> Outcomes:
        left = stock - (catch := round(stock * tenths / 10))
        growth = 0.5 * left * (1 - left / 60)
        return [(1 / 3, min(left + round(growth * k), 60), catch, False) for k in (0.4, 1, 1.6)]

    return Trial.of_function(outcomes, 15, range(6), 100)


def sailing() -> Trial:
    """Cross a 10x10 lake. A leg takes longer the closer it is to a wind that keeps veering."""
    headings = (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)

    def outcomes(state: Numbers, heading: int) -> Outcomes:
        *place, wind = state
        y, x = np.clip(np.add(place, headings[heading]), 0, 9).tolist()
        time = (1, 2, 3, 4, 12, 4, 3, 2)[(heading - wind) % 8]
        veers = (0.3, -1), (0.4, 0), (0.3, 1)
        return [(p, (y, x, (wind + veer) % 8), -time, y == x == 9) for p, veer in veers]

    return Trial.of_function(outcomes, [(0, 0, wind) for wind in range(8)], range(8), 100)


def battery() -> Trial:
    """Buy and sell charge at a price that wanders. Every profit starts with a loss."""

    def outcomes(state: Cell, order: int) -> Outcomes:
        charge, price = state
        bought = min(max(charge + order, 0), 8) - charge
        paid = bought * (10 + 3 * price) + 0.5 * abs(bought)
        prices = [min(max(price + change, 0), 6) for change in range(-2, 3)]
        return [(0.2, (charge + bought, after), -paid, False) for after in prices]

    return Trial.of_function(outcomes, (0, 3), range(-2, 3), 200)


def crossroads() -> Trial:
    """Keep or switch a traffic light. Each waiting car costs 1, and a switch wastes a turn."""

    def outcomes(state: Numbers, switch: int) -> Outcomes:
        green, red, busy_is_green = state
        green, red = (red, green) if switch else (max(green - 2, 0), red)
        rates = (0.6, 0.3) if busy_is_green ^ switch else (0.3, 0.6)
        for i, j in product((0, 1), repeat=2):
            chance = abs(1 - i - rates[0]) * abs(1 - j - rates[1])
            after = min(green + i, 10), min(red + j, 10), busy_is_green ^ switch
            yield chance, after, -green - red, False

    return Trial.of_function(outcomes, (0, 0, 1), range(2), 200)


def ladders() -> Trial:
    """Snakes and ladders on 100 squares, with a choice of four dice."""
    squares = np.random.default_rng(901).choice(np.arange(2, 99), (20, 2), replace=False)
    jumps = dict(squares.tolist())

    def outcomes(square: int, sides: int) -> Outcomes:
        for to in range(square + 1, square + sides + 1):
            yield 1 / sides, square if to > 100 else jumps.get(to, to), -1, to == 100

    return Trial.of_function(outcomes, 0, [2, 4, 6, 10], 200)


def parking() -> Trial:
    """Pass 40 bays, each free one time in five. Nearer ones pay more, and passing all costs 20."""

    def outcomes(state: Cell, park: int) -> Outcomes:
        bay, free = state
        if (park and free) or bay == 40:
            return [(1, state, bay if park and free else -20, True)]
        return [(0.2, (bay + 1, 1), 0, False), (0.8, (bay + 1, 0), 0, False)]

    return Trial.of_function(outcomes, (0, 0), range(2), 50)


def rover() -> Trial:
    """Dig along a trail that is richer further out. Only a load that is brought home pays."""

    def outcomes(state: Numbers, move: int) -> Outcomes:
        place, fuel, load = state
        place = min(max(place + move, 0), 8)
        if place == 0 and move < 0:
            return [(1, state, load, True)]
        if fuel == 0:
            return [(1, state, -5, True)]
        find = 0.1 * place * (move == 0)
        return [(p, (place, fuel - 1, load + k), 0, False) for k, p in enumerate((1 - find, find))]

    return Trial.of_function(outcomes, (0, 24, 0), (-1, 0, 1), 25)


UNSEEN: dict[str, Callable[[], Trial]] = {
    make.__name__: make
    for make in (
        jugs,
        crates,
        knapsack,
        fishery,
        sailing,
        battery,
        crossroads,
        ladders,
        parking,
        rover,
    )
}
