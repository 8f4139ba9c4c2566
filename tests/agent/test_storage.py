import errno
import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, TAXI, assert_same_run, blank, run_python

import sarsa_gym as sg


@pytest.fixture
def saved(tmp_path):
    agent = sg.Sarsa(gym.make("SarsaChain-v0"), seed=0)
    agent.learn(episodes=20)
    agent.save(tmp_path / "agent.npz")
    return tmp_path / "agent.npz"


def rewrite(path, header=(), **arrays):
    with np.load(path) as file:
        content = dict(file)
    changed = json.loads(content["header"].tobytes()) | dict(header)
    np.savez(
        path, **content | arrays | {"header": np.frombuffer(json.dumps(changed).encode(), np.uint8)}
    )


@pytest.mark.slow
@pytest.mark.parametrize("wrap", ["", "sg.compile"])
def test_resuming_in_another_process_is_exact(tmp_path, wrap):
    agent = sg.Sarsa(gym.make(TAXI), seed=1)
    agent.learn(steps=3000)
    agent.save(tmp_path / "agent")
    run_python(
        "import sys, gymnasium as gym, sarsa_gym as sg; a = "
        f"sg.load(sys.argv[1], {wrap}(gym.make({TAXI!r})));"
        "a.learn(steps=3000); a.save(sys.argv[1])",
        tmp_path / "agent",
    )
    agent.learn(steps=3000)
    agent.save(tmp_path / "straight")
    with np.load(tmp_path / "agent") as resumed, np.load(tmp_path / "straight") as straight:
        np.testing.assert_equal(dict(resumed), dict(straight))


@pytest.mark.parametrize(
    ("cls", "settings"),
    [
        (sg.ExpectedSarsa, {"n_steps": 4, "temperature": sg.Exponential(2, 0.99, per="step")}),
        (sg.SarsaLambda, {"trace": "true_online", "lam": 0.5, "epsilon": sg.Linear(1, 0, 9)}),
        (sg.QLearning, {"initial_q": np.arange(8.0).reshape(4, 2), "ties": "first"}),
    ],
)
def test_resuming_in_the_middle_of_an_own_loop(tmp_path, cls, settings):
    agent = cls(blank(), seed=0, **settings)
    agent.update(0, 1, 1, 1, False)
    agent.update(1, 0, 2, 2, False)
    agent.notes["why"] = ["a", "test"]
    agent.save(tmp_path / "agent.npz")
    loaded = sg.load(tmp_path / "agent.npz")
    assert (type(loaded), loaded.notes) == (cls, agent.notes)
    np.testing.assert_equal(loaded.settings.to_data(), agent.settings.to_data())
    for each in agent, loaded:
        each.update(2, 1, 3, 3, True)
    assert_same_run(agent, loaded)


def test_an_abandoned_episode_stays_abandoned(tmp_path):
    agent = sg.SarsaLambda(blank())
    agent.update(0, 0, 0, 1, False)
    agent.save(tmp_path / "agent.npz")
    agent = sg.load(tmp_path / "agent.npz")
    agent.update(2, 0, 1, 3, True)
    assert agent.q[0, 0] == 0


def test_a_loaded_agent_predicts_with_no_env(saved):
    agent = sg.load(saved)
    agent.q[3] = 0, 5, 5
    assert agent.predict(3)[0] == 0  # R3's only edge.
    with pytest.raises(ValueError, match="no env"):
        agent.learn(steps=1)


def test_a_file_of_format_1_opens():
    agent = sg.load(ROOT / "tests/data/format-1/chain.npz", gym.make("SarsaChain-v0"))
    assert (agent.episodes, agent.seed, agent.settings.gamma) == (200, 0, 0.9)
    assert agent.settings.alpha == sg.Inverse(per="visit")
    assert agent.q[[1, 2, 3], [2, 1, 0]].tolist() == [1, 1, 1]  # The edges into F.
    assert [len(agent.rule.legal[state]) for state in range(5)] == [2, 3, 2, 1, 3]
    assert np.sum(agent.rule.values.alpha.visits) == agent.steps
    assert agent.learn(episodes=5).returns.tolist() == [1] * 5


def test_a_full_disk_leaves_the_earlier_file(saved, monkeypatch):
    def fill_up(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    before, agent = saved.read_bytes(), sg.load(saved)
    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(OSError, match="No space"):
        agent.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_killed_save_leaves_the_earlier_file(saved):
    before = saved.read_bytes()
    code = (
        "import os, sys, numpy, sarsa_gym as sg; agent = sg.load(sys.argv[1]);"
        "numpy.savez = lambda file, **_: (file.write(b'PK'), file.flush(), "
        "os._exit(9)); agent.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, saved]).returncode == 9
    assert saved.read_bytes() == before


def test_cut_files(saved):
    whole = saved.read_bytes()
    for length in range(0, len(whole), 97):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cannot load.*cut short"):
            sg.load(saved)


def test_flipped_bytes_never_give_another_table(saved):
    whole, q, refused = saved.read_bytes(), sg.load(saved).q, 0
    for position in range(0, len(whole), 7):
        saved.write_bytes(
            whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        )
        try:
            np.testing.assert_array_equal(sg.load(saved).q, q)
        except ValueError:
            refused += 1
    assert refused > len(whole) / 7 / 2


@pytest.mark.parametrize("arrays", [{"q": np.zeros(3)}, {"header": np.array([{}], object)}])
def test_foreign_files(tmp_path, arrays):
    np.savez(tmp_path / "other.npz", **arrays)
    with pytest.raises(ValueError, match="not a saved sarsa_gym agent"):
        sg.load(tmp_path / "other.npz")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 99}}, "version 99.*upgrade"),
        ({"header": {"numbers": None}}, "damaged"),
        ({"q": np.zeros((4, 3))}, "damaged"),
        ({"q": np.full((5, 3), np.nan)}, "NaN"),
        ({"legal.actions": np.full((5, 3), 3, np.uint32)}, "too large"),
        ({"legal.counts": np.full(5, 4, np.uint32)}, "too large"),
        ({"visits": np.full(5, -1)}, "negative"),
    ],
)
def test_wrong_content(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=message):
        sg.load(saved)


def test_an_env_with_other_spaces(saved):
    with pytest.raises(ValueError, match=r"Discrete\(16\), but the agent's is Discrete\(5\)"):
        sg.load(saved, gym.make("SarsaGrid-v0"))


def test_a_table_that_could_not_be_loaded_is_not_saved(saved):
    agent = sg.load(saved)
    agent.q[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        agent.save(saved)
    assert sg.load(saved).steps == agent.steps


def test_every_flip_in_the_header_of_a_large_table_is_refused(tmp_path):
    path = tmp_path / "taxi.npz"
    sg.Sarsa(gym.make(TAXI)).save(path)
    whole = path.read_bytes()
    start = whole.index(b"\x93NUMPY", whole.index(b"q.npy"))
    for bit in range(8 * 20):
        flipped = bytearray(whole)
        flipped[start + bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        with pytest.raises(ValueError, match="damaged"):
            sg.load(path)


def test_sampled_predictions_carry_on(tmp_path):
    agent, states = sg.Sarsa(blank(), epsilon=1, seed=0), np.zeros(50, int)
    agent.predict(states, deterministic=False)
    agent.save(tmp_path / "agent.npz")
    loaded = sg.load(tmp_path / "agent.npz")
    np.testing.assert_equal(
        *(each.predict(states, deterministic=False) for each in (agent, loaded))
    )


def test_a_mask_is_heeded_after_loading_even_if_initial_q_had_it(tmp_path):
    agent = sg.Sarsa(blank(1), initial_q=[[1, -np.inf]])
    agent.act(0, [False, True])
    agent.save(tmp_path / "agent.npz")
    assert sg.load(tmp_path / "agent.npz").act(0, [True, False]) == 0


def test_format_1_keeps_a_value_that_its_last_mask_hides(tmp_path):
    path = tmp_path / "agent.npz"
    path.write_bytes((ROOT / "tests/data/format-1/chain.npz").read_bytes())
    q = np.zeros((5, 3))
    q[3] = 1, 0.5, 0
    rewrite(path, q=q)
    assert sg.load(path).q[3].tolist() == [1, 0.5, -np.inf]
