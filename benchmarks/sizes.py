"""Time and memory at one size and at ten times it, each in a new process. And a peer's solver."""

import tempfile
import warnings
from pathlib import Path
from unittest import mock

import mdptoolbox.mdp
import numpy as np
from measure import fresh_process, heading, random_edges, random_map, row, timed
from scipy import sparse

import sarsa_gym as sg

SCRIPT = """
import time, gymnasium as gym, sarsa_gym as sg, scipy.sparse.linalg
{setup}
began = time.perf_counter()
{work}
print(time.perf_counter() - began)
"""
MODEL = "mdp = sg.load_env({path!r}, {options}).unwrapped.mdp"
AGENT = "agent = sg.Sarsa(gym.make('SarsaGrid-v0', size={size}), initial_q=1)"
LEARNER = "agent = sg.Sarsa(sg.compile(gym.make('SarsaGrid-v0'))); agent.learn(steps=9)"


def measure_pair(what: str, cases: list[tuple[str, str]]) -> None:
    runs = [fresh_process(SCRIPT.format(setup=setup, work=work)) for setup, work in cases]
    row(what, *(f"{float(seconds):.2f} s, {megabytes:.0f} MB" for _, megabytes, seconds in runs))


def against_pymdptoolbox(size: int) -> None:
    mdp = sg.TabularMDP.from_env(sg.map_env(random_map(size, 76), slip=0.2))
    pairs = np.repeat(np.arange(len(mdp.offsets) - 1), np.diff(mdp.offsets))
    moves = sparse.csr_matrix((mdp.probabilities, (pairs, mdp.next_states)))
    rewards = np.bincount(pairs, mdp.probabilities * mdp.rewards).reshape(-1, 4)
    ours = min(timed(lambda: sg.solve(mdp, gamma=0.99)) for _ in range(2))
    by_action = [moves[action::4] for action in range(4)]

    def theirs() -> None:
        peer = mdptoolbox.mdp.ValueIteration(by_action, rewards, 0.99, epsilon=1e-8, max_iter=10**5)
        peer.run()
        np.testing.assert_allclose(peer.V, sg_values, atol=1e-5)

    sg_values = sg.solve(mdp, gamma=0.99).v
    # Its set-up takes time and memory quadratic in the states, so it is timed both ways.
    with warnings.catch_warnings(action="ignore"):
        whole = f"{timed(theirs) / ours:.0f} x" if size <= 100 else "not run"
        with (
            mock.patch("mdptoolbox.util.check"),
            mock.patch.object(mdptoolbox.mdp.ValueIteration, "_boundIter"),
        ):
            row(f"{mdp.n_states:,}", f"{ours:.2f}", whole, f"{timed(theirs) / ours:.1f} x")


def main() -> None:
    heading("Sizes", "What", "At the smaller size", "At ten times it")
    with tempfile.TemporaryDirectory() as folder:
        maps = {size: f"{folder}/{size}.txt" for size in (100, 317, 1000)}
        lists = {edges: f"{folder}/{edges}.csv" for edges in (10**5, 10**6)}
        for size, path in maps.items():
            Path(path).write_text("\n".join(random_map(size, 76)))
        for edges, path in lists.items():
            lines = (",".join(map(str, edge)) for edge in random_edges(edges // 4, 77))
            Path(path).write_text("\n".join(["state,next_state,reward", *lines]))
        for what, paths, options in (
            ("`load_env`, a map of 100,000 cells", [maps[317], maps[1000]], ""),
            ("`load_env`, the same with slip", [maps[317], maps[1000]], "slip=0.2"),
            ("`load_env`, 100,000 edges", lists.values(), ""),
        ):
            measure_pair(what, [("", MODEL.format(path=path, options=options)) for path in paths])
        for what, paths, options in (
            ("`solve`, a slippery map of 10,000 cells", [maps[100], maps[317]], "slip=0.2"),
            ("`solve`, 100,000 edges", lists.values(), ""),
        ):
            work = "sg.solve(mdp, gamma=0.99)"
            measure_pair(what, [(MODEL.format(path=path, options=options), work) for path in paths])
        quietly = "with contextlib.redirect_stdout(io.StringIO()): "
        trains = [
            (
                "import contextlib, io, sarsa_gym.cli",
                f"{quietly}sarsa_gym.cli.main(['train', {maps[size]!r}])",
            )
            for size in (317, 1000)
        ]
        measure_pair(
            "`sarsa-gym train`, a map of 100,000 cells (only the smaller is scored)", trains
        )
        saves = [
            (AGENT.format(size=size), f"agent.save('{folder}/{size}.npz')") for size in (317, 1000)
        ]
        measure_pair("`save`, 100,000 states (the memory includes the env)", saves)
        measure_pair(
            "`load`, 100,000 states",
            [("", f"sg.load('{folder}/{size}.npz')") for size in (317, 1000)],
        )
    measure_pair(
        "`learn`, 10 million episodes",
        [(LEARNER, f"agent.learn(episodes={n})") for n in (10**7, 10**8)],
    )

    heading(
        "`solve` on a slippery map",
        "States",
        "Seconds",
        "Faster than pymdptoolbox",
        "Than its sweeps alone",
    )
    for size in 50, 100, 317:
        against_pymdptoolbox(size)
