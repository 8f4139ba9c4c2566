"""Tasks with more state-action pairs than a short run has steps."""

from collections.abc import Callable

import numpy as np
from tasks import MOVES, Outcomes, bandits, garnet, table
from trials import Trial

LINES = (0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)


def tic_tac_toe() -> Trial:
    """Move first against a random player. A win pays 1, and a loss costs 1."""

    def free(board: str) -> list[int]:
        return [cell for cell in range(9) if board[cell] == "."]

    def play(board: str, cell: int, mark: str) -> tuple[str, bool]:
        board = board[:cell] + mark + board[cell + 1 :]
        return board, any(all(board[i] == mark for i in line) for line in LINES)

    def outcomes(board: str, cell: int) -> Outcomes:
        board, won = play(board, cell, "x")
        if won or not free(board):
            return [(1, board, won, True)]
        replies = [play(board, reply, "o") for reply in free(board)]
        return [(1 / len(replies), after, -lost, lost) for after, lost in replies]

    return Trial.of_function(outcomes, "." * 9, free, 9)


def field(n: int, step: float, goal: float) -> Trial:
    """Start anywhere on an open grid, and walk to its middle."""

    def outcomes(s: int, a: int) -> Outcomes:
        row, column = np.clip(np.add(divmod(s, n), MOVES[a]), 0, n - 1).tolist()
        arrived = row == column == n // 2
        return [(1, row * n + column, goal if arrived else step, arrived)]

    return Trial.of_task(table(n * n, 4, outcomes, 2 * n, np.full(n * n, 1 / n**2)))


WIDE: dict[str, Callable[[], Trial]] = {
    "tic-tac-toe": tic_tac_toe,
    "field 60, paid at the goal": lambda: field(60, 0.0, 1.0),
    "field 60, costs": lambda: field(60, -1.0, -1.0),
    "bandits, 2,000 of 10 arms": lambda: Trial.of_task(bandits(2000, 10, 1)),
    "bandits, 200 of 200 arms": lambda: Trial.of_task(bandits(200, 200, 1)),
    "garnet 2,000": lambda: Trial.of_task(garnet(2000, 8, 2, 3)),
}
