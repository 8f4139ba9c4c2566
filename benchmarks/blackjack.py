"""Blackjack-v1 as a model, so that a policy can be scored exactly. The deck is infinite."""

import functools
from collections import Counter

import numpy as np

import sarsa_gym as sg

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
# (sum, dealer's card, usable ace, is it a natural). The agent sees only the first three.
STATES = [
    (total, shown, ace, natural)
    for ace, natural, totals in ((0, 0, range(4, 22)), (1, 0, range(12, 22)), (1, 1, [21]))
    for total in totals
    for shown in CARDS
]


def _draw(total: int, ace: int, card: int) -> tuple[int, int]:
    hard = total - 10 * ace + card
    return (hard + 10, 1) if (ace or card == 1) and hard <= 11 else (hard, 0)


@functools.cache
def _dealer(total: int, ace: int) -> dict[int, float]:
    """Return the chance of each final score, which is 0 for a bust."""
    if total >= 17:
        return {total if total <= 21 else 0: 1.0}
    scores: Counter[int] = Counter()
    for card, chance in CARDS.items():
        scores.update({s: chance * p for s, p in _dealer(*_draw(total, ace, card)).items()})
    return scores


def model() -> sg.TabularMDP:
    """Return the model. Its last three states are a loss, a draw and a win."""
    n, index = len(STATES), {state: number for number, state in enumerate(STATES)}
    transitions, start = np.zeros((n + 3, 2, n + 3)), np.zeros(n + 3)
    for (total, shown, ace, natural), state in index.items():
        dealer = _draw(0, 0, shown)
        for card, chance in CARDS.items():
            if natural:  # Only another natural draws with it.
                transitions[state, 0, n + 1 + (_draw(*dealer, card)[0] != 21)] += chance
            after, still_ace = _draw(total, ace, card)
            transitions[state, 1, index.get((after, shown, still_ace, 0), n)] += chance
        for score, chance in () if natural else _dealer(*dealer).items():
            transitions[state, 0, n + 1 + np.sign(total - score)] += chance
    for first, second, shown in np.ndindex(10, 10, 10):
        total, ace = _draw(*_draw(0, 0, first + 1), second + 1)
        chance = CARDS[first + 1] * CARDS[second + 1] * CARDS[shown + 1]
        start[index[total, shown + 1, ace, int(total == 21)]] += chance
    rewards = np.zeros_like(transitions)
    rewards[..., n:] = -1, 0, 1
    return sg.TabularMDP.from_arrays(transitions, rewards, start, range(n, n + 3))
