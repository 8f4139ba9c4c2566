"""The registered tasks. Each docstring is its task's specification."""

from sarsa_gym.core import checks
from sarsa_gym.envs.tabular import TabularEnv
from sarsa_gym.models.graphs import Edge, graph_model
from sarsa_gym.models.grids import GridOptions, grid_model
from sarsa_gym.models.mdp import check_size


class ChainEnv(TabularEnv):
    """`SarsaChain-v0`: five nodes, and every path leads from S to F.

    States 0 to 4 are S, R1, R2, R3 and F. An action picks an outgoing edge, in this order:
    S to R1 or R2; R1 to R2, R3 or F; R2 to R3 or F; R3 to F. Entering F pays 1 and ends the
    episode, and other moves pay 0. `info["action_mask"]` and `action_masks()` give the edges that
    exist. A masked action acts as the node's first edge.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        edges = {"S": ["R1", "R2"], "R1": ["R2", "R3", "F"], "R2": ["R3", "F"], "R3": ["F"]}
        rows = (Edge(0, node, to, float(to == "F")) for node in edges for to in edges[node])
        super().__init__(graph_model(rows), render_mode)


class GridEnv(TabularEnv):
    """`SarsaGrid-v0`: a `size` by `size` grid whose first and last cells are terminal.

    States go by rows, and the start is uniform over the other cells. Actions are 0 up, 1 left,
    2 down and 3 right, and a move off the edge stays put. Entering a terminal cell pays
    `terminal_reward`, and other moves pay -1. With `terminal_reward=-1` it is Example 4.1 of
    Sutton and Barto.
    """

    def __init__(
        self, size: int = 4, terminal_reward: float = 0.0, render_mode: str | None = None
    ) -> None:
        size = checks.integer("size", size, low=2)
        check_size(size * size, 4)
        rows = ["G" + "S" * (size - 1), *["S" * size] * (size - 2), "S" * (size - 1) + "G"]
        options = GridOptions(goal_reward=checks.number("terminal_reward", terminal_reward))
        super().__init__(grid_model(rows, options), render_mode)


class WindyEnv(TabularEnv):
    """`SarsaWindy-v0`: the windy gridworld, Example 6.5 of Sutton and Barto.

    On 7 rows and 10 columns, go from (3, 0) to (3, 7) at -1 a step. The wind of the column being
    left pushes up by 0 0 0 1 1 1 2 2 1 0 cells. Actions are 0 up, 1 left, 2 down and 3 right, and
    `king_moves` adds 4 up-left, 5 down-left, 6 down-right and 7 up-right. With `stochastic_wind`,
    the wind varies by -1, 0 or +1 where it blows.
    """

    def __init__(
        self,
        king_moves: bool = False,
        stochastic_wind: bool = False,
        render_mode: str | None = None,
    ) -> None:
        rows = [*["." * 10] * 3, "S......G..", *["." * 10] * 3]
        wind = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
        options = GridOptions(wind=wind, stochastic_wind=stochastic_wind, king_moves=king_moves)
        super().__init__(grid_model(rows, options), render_mode)
