import gymnasium as gym
import numpy as np
import pytest
from helpers import CLIFF, ROOT

import sarsa_gym as sg

ONE_GO = {"alpha": 1, "gamma": 0.5, "epsilon": 0}
HEADER = "state,action,reward,next_state,terminated\n"


@pytest.fixture
def log(tmp_path):
    def log(text):
        (tmp_path / "log.csv").write_text(text, "utf-8")
        return tmp_path / "log.csv"

    return log


def test_a_file_and_rows_give_the_same_agent_and_columns_go_by_name(log):
    path = log("s,a,to,r,terminated\n1,1,2,4,true\n0,0,1,1.5,false")
    rows = [(1, 1, 4, 2, True), (0, 0, 1.5, 1, False)]
    records = [dict(zip(["s", "a", "r", "to", "done"], row, strict=True)) for row in rows]
    for source, columns in (
        (path, {"to": "next_state"}),
        (records, {"to": "next_state"}),
        (rows, {}),
    ):
        policy = sg.QLearning.from_log(source, columns=columns, **ONE_GO).policy()
        assert [list(row.values()) for row in policy.rows()] == [[0, 0, 1.5 + 2, 1], [1, 1, 4, 1]]


def test_a_state_that_is_never_left_is_an_end(log):
    path = log("episode,s,a,r,sp\n1,A,go,-1,B\n1,B,go,-1,end\n2,A,quit,-5,end")
    assert sg.Planner.from_log(path, gamma=1).q_values("A").tolist() == [-2, -5]


def test_names_are_kept_and_only_actions_that_were_shown_are_chosen(log, tmp_path):
    rows = "007,=bus,-4,집,1\nhome,walk,-1,007,0\n"
    sg.QLearning.from_log(log(HEADER + rows), **ONE_GO).save(tmp_path / "a.npz")
    agent = sg.load(tmp_path / "a.npz")
    assert dict(agent.policy()) == {"007": "=bus", "home": "walk"}
    agent.learn_from(log(HEADER + "home,=bus,-9,집,1"))
    assert "Q(home, =bus) = -9.00\nQ(home, walk) = -3.00  <- greedy" in repr(agent.policy())
    assert 0 not in agent.policy()
    with pytest.raises(ValueError, match="line 2: the agent has no state 'hom'; did you mean"):
        agent.learn_from(log(HEADER + "hom,walk,1,007,0"))
    with pytest.raises(ValueError, match="fits no env"):
        sg.evaluate(agent, sg.graph_env([("a", "b", 0), ("a", "c", 0)]))


def test_every_call_speaks_the_logs_own_terms():
    rows = [("home", 500, 1, "end", 1), ("home", 1000, 3, "end", 1), (3, 2000, 2, "end", 1)]
    agent = sg.Sarsa.from_log([*rows, ((1, 2), 500, 0, "end", 1)])
    assert agent.predict("home") == (1000, None)
    assert agent.predict([3, "3", (1, 2), "home"])[0].tolist() == [2000, 2000, 500, 1000]
    assert agent.predict((1, 2))[0] == 500
    assert agent.predict("home", action_masks=[1, 0, 0])[0] == 500
    assert (agent.observations, agent.actions) == ([3, (1, 2), "end", "home"], [500, 1000, 2000])
    assert agent.q_values("home").tolist() == [1, 3, -np.inf]
    assert dict(agent.policy(at=["home"])) == {"home": 1000}
    assert agent.act("home") in agent.actions
    agent.update("home", 2000, 100, "somewhere new", True)
    assert agent.predict("home")[0] == 2000
    with pytest.raises(ValueError, match="no state 0"):
        agent.predict(0)


def test_the_logs_names_outlast_a_users_own_notes(tmp_path):
    agent = sg.Sarsa.from_log([("home", "bus", 1, "work", 1), ("home", "walk", 3, "work", 1)])
    agent.notes = {"made": "today"}
    agent.save(tmp_path / "a.npz")
    assert agent.predict("home") == sg.load(tmp_path / "a.npz").predict("home") == ("walk", None)


def test_numbers_with_a_final_word_agree_with_the_policy():
    rows = [(s, a, float(a == s % 3), "end", True) for s in range(20) for a in range(3)]
    agent, best = sg.Planner.from_log(rows), [s % 3 for s in range(20)]
    assert agent.predict(np.arange(20))[0].tolist() == list(agent.policy().values()) == best


@pytest.mark.parametrize("settings", [{}, ONE_GO])
@pytest.mark.parametrize("names", [(0, 1), ("walk", "bus")])
def test_more_rows_change_what_it_predicts(names, settings):
    agent = sg.QLearning.from_log([(0, names[0], -5, 0, 1), (1, names[1], 0, 0, 1)], **settings)
    assert agent.predict(0)[0] == names[0]
    agent.learn_from([(0, names[1], -1, 0, True)])
    assert (agent.predict(0)[0], sorted(agent.q_values(0))) == (names[1], [-5, -1])


@pytest.mark.parametrize("repeats", [1, 6])
def test_measurements_stay_measurements_however_long_the_log_is(repeats):
    rows = [(x / 100, a, a * (x - 25), 0.0, True) for x in range(51) for a in (0, 1)] * repeats
    agent = sg.QLearning.from_log(rows, passes=1, epsilon=0.1)
    assert (agent.predict([0.0512])[0], agent.predict([0.4567])[0]) == (0, 1)
    with pytest.raises(ValueError, match='Planner needs a table.*features="table"'):
        sg.Planner.from_log(rows)
    assert sg.Planner.from_log(rows[:102], features="table").predict([0.5])[0] == 1
    with pytest.raises(ValueError, match="row 3: the state 'n.a.' is unlike the others"):
        sg.QLearning.from_log([*rows[:2], ("n.a.", 0, 0, 0, True), *rows])


def test_a_stray_word_among_several_numbers_is_refused(log):
    with pytest.raises(ValueError, match="line 3: the state .* is unlike the others"):
        sg.Sarsa.from_log(log("s0,s1,a,r,done\n1,0.5,0,0,1\n2,about 3,0,0,1\n2,3,0,0,1"))


def test_a_few_fractions_are_labels():
    agent = sg.Planner.from_log([(0.5, 0.1, 1, 1.5, False), (1.5, 0.25, 1, 0.5, True)])
    assert dict(agent.policy()) == {0.5: 0.1, 1.5: 0.25}
    assert agent.predict(np.float32([1.5, 0.5]))[0].tolist() == [0.25, 0.1]


def test_own_features_are_given_the_logs_states():
    rows = [(word, a, a * (len(word) - 3), "", True) for word in ("a", "abcde") for a in (0, 1)]
    agent = sg.QLearning.from_log(rows * 5, features=lambda word: [1, len(word) - 3])
    assert agent.predict(["to", "longer"])[0].tolist() == [0, 1]


@pytest.mark.parametrize("state", [9999, 99_998, 10**15, (499, 499)])
def test_size_follows_the_log(state, tmp_path):
    other = (0, 0) if isinstance(state, tuple) else 0
    agent = sg.Planner.from_log([(other, 0, 0, state, 0), (state, 999, 1, other, 1)])
    agent.save(tmp_path / "a.npz")
    assert (tmp_path / "a.npz").stat().st_size < 50_000
    assert sg.load(tmp_path / "a.npz").predict(state)[0] == 999


def test_it_is_judged_on_an_env_that_the_log_does_not_cover():
    agent = sg.Planner.from_log(
        [(s, a, 0, 0, 1) for s, a in {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}.items()]
    )
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    assert sg.score(agent, lake).exact_return == sg.evaluate(agent, lake, episodes=1).mean == 1
    with pytest.raises(ValueError, match="observation space"):
        sg.Sarsa(lake).check_env(gym.make(CLIFF))


def test_an_envs_own_names_and_tuples(log):
    agent = sg.QLearning(gym.make("Blackjack-v1"), **ONE_GO)
    path = log(HEADER + '"(14, 10, False)",Hit,1,[24 10  0],1\n"[20, 1, 1]",0,2,,1')
    agent.learn_from(path)
    assert dict(agent.policy()) == {(14, 10, 0): 1, (20, 1, 1): 0}
    agent = sg.QLearning(sg.load_env(sg.example("commute.csv")), **ONE_GO)
    agent.learn_from({"s": ["jam"], "a": ["park"], "r": [3], "sp": ["station"], "done": [0]})
    assert (agent.policy()["jam"], agent.policy().value("jam")) == ("park", 3)


def test_text_observations_are_not_read_as_numbers():
    spaces = {"observation_space": gym.spaces.Text(4), "action_space": gym.spaces.Discrete(2)}
    agent = sg.Planner(**spaces)
    agent.learn_from([("1", 0, 0, "nan", False), ("true", 1, 0, "nan", True)])
    assert dict(agent.policy()) == {"1": 0, "true": 1}


def test_mixed_episodes_are_put_in_order(log):
    rows = "a,0,0,0,1,0\nb,2,0,0,1,0\na,1,0,8,3,1\nb,1,1,2,3,1"
    agent = sg.Sarsa.from_log(log("episode," + HEADER + rows), n_steps=2, **ONE_GO)
    assert agent.q[[0, 2], 0].tolist() == [4, 1]


@pytest.mark.parametrize(
    ("row", "message"), [("16,0,0,1,0", "observation 16"), ("0,jump,0,1,0", "no action 'jump'")]
)
def test_a_bad_row_has_its_line_and_nothing_is_learned(log, row, message):
    agent = sg.Sarsa(gym.make("SarsaGrid-v0"))
    with pytest.raises(ValueError, match=f"log.csv: line 4: .*{message}"):
        agent.learn_from(log(f"{HEADER}1,left,0,0,1\n\n{row}"))
    assert agent.steps == 0


@pytest.mark.parametrize(
    "twins", ["home,0,1,HOME", "home,0,1,home.", "\uff48ome,0,1,home", "1.1,0,1,1.10"]
)
def test_look_alike_names_are_pointed_out(log, twins):
    with pytest.warns(UserWarning, match="spell them alike"):
        sg.Sarsa.from_log(log(f"{HEADER}{twins},0"))


def test_large_ids_that_pandas_made_floats(log):
    agent = sg.QLearning.from_log(log(f"{HEADER}9000001,0,4,,1\n7,0,0,9000001.0,0"), **ONE_GO)
    assert (len(agent.q), agent.policy().value(7)) == (2, 2)


@pytest.mark.parametrize(
    ("name", "values"), [("planner", [1, 2, 6, 8]), ("q-learning", [-1, -4, -2, 8])]
)
def test_what_0_2_0_made_from_a_log_opens_whole(name, values):
    """It had one episode through these states, paying -1, -4, -2 and 8, and -9 for home, 500."""
    agent = sg.load(ROOT / f"tests/data/logs-0.2.0/{name}.npz")
    best = {"home": 2000, 7: 500, "0.50": 1000, (1, 2): 500}
    assert dict(agent.policy()) == best == {state: agent.predict(state)[0] for state in best}
    assert list(map(agent.policy().value, best)) == values
    assert (agent.steps, agent.episodes, agent.policy().visits("home")) == (5, 2, 2)
    agent.learn_from([(0.5, 500, 99, "end", True)] * 2)
    assert agent.predict("0.50")[0] == 500


def test_with_features_it_keeps_to_the_actions_shown_nearby():
    """The log always pays, so an action that it never takes would look free."""
    x = np.linspace(0, 1, 100)
    log = {"s0": x, "s1": x % 0.1, "a": x > 0.5, "r": -1 - x, "done": x < 2}
    agent = sg.Sarsa.from_log(log, features=sg.Tiles(4))
    assert agent.predict([[0.13, 0.03], [0.37, 0.07], [0.66, 0.06], [0.92, 0.02]])[0].tolist() == [
        0,
        0,
        1,
        1,
    ]


def test_the_spaces_of_a_board_count():
    agent = sg.Planner.from_log(
        [("   ", 0, 0, "X  ", 0), ("X  ", 1, 0, "", 1), (" X ", 2, 0, "", 1)]
    )
    assert agent.predict(["   ", "X  ", " X "])[0].tolist() == [0, 1, 2]


def test_a_later_log_may_end_somewhere_new():
    agent = sg.Sarsa.from_log([(0, 0, 1, 1, True), (1, 1, 0, 1, True)])
    agent.learn_from([(0, 1, 2, 15, True)])
    assert agent.q[0].tolist() == [1, 2]


def test_many_whole_numbers_get_features_that_answer_beyond_the_log():
    x = np.arange(0, 100, 5)
    agent = sg.Sarsa.from_log({"s0": x, "s1": x, "a": 0 * x, "r": x, "done": x >= 0}, passes=1)
    assert (agent.has_table, agent.predict((120, -1))[0]) == (False, 0)
