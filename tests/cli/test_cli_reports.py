import shlex

import pytest
from PIL import Image

import sarsa_gym as sg
from sarsa_gym.cli import COMMANDS, arguments

CHEAPLY = {"train": ["--steps", 500, "--eval-episodes", 1], "study": ["--runs", 2, "--workers", 1]}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_run_in_an_empty_folder(cli, command):
    lines = [line for line in COMMANDS[command].EXAMPLE.splitlines() if line.startswith("  sarsa")]
    assert lines
    for name, *words in (shlex.split(line)[1:] for line in lines):
        more = [] if "--log" in words else CHEAPLY.get(name, [])
        more = ["--max-episode-steps", 5] if name in ("watch", "evaluate") else more
        assert cli(name, *words, *more)


def test_a_users_file_wins_over_an_example(cli, tmp_path):
    assert "on the example maze.txt" in cli("train maze.txt --steps 9 --eval-episodes 1")
    (tmp_path / "maze.txt").write_text("SG")
    assert cli("solve maze.txt --json")["start_value"] == -1
    assert "no file other/ledge.txt" in cli("solve other/ledge.txt", status=1)
    assert cli("list --json")["examples"]["maze.txt"] == str(sg.example("maze.txt"))


def test_other_peoples_spellings(cli, tmp_path):
    (tmp_path / "m.txt").write_text("%%%%%\n%P G%\n%%%%%")
    (tmp_path / "g.csv").write_text("from,to,reward\na,b,3")
    (tmp_path / "s.toml").write_text('env = "g.csv"\nruns = 1\nepisodes = 1')
    assert "--symbols " in cli("solve m.txt", status=1)
    for spelling in "%=#,space=.,P=S", "{'%': '#', ' ': '.', 'P': 'S'}":
        assert cli("solve m.txt --json --gamma 1 --symbols", spelling)["start_value"] == -2
    columns = "--columns from=state --columns to=next_state"
    assert "Terminal states: b\n" in cli(f"train g.csv --steps 9 --save a.npz {columns}")
    assert cli("evaluate a.npz --json")["evaluation"]["mean"] == 3
    assert cli(f"study s.toml --json --workers 1 {columns}")["summary"][0]["mean"] == 3


def test_a_log_with_no_env_keeps_its_names(cli, tmp_path):
    (tmp_path / "l.csv").write_text("from,action,reward,next_state,done\nhome,bus,-4,work,true")
    train = "train --log l.csv --columns from=state --algorithm sarsa --alpha 1"
    row = {"observation": "home", "action": "bus", "value": -4, "visits": 1}
    assert cli(f"{train} --save a.npz --json")["policy_rows"] == [row]
    assert "Q(home, bus) = -4.00" in cli("evaluate a.npz --policy p.csv")
    assert (tmp_path / "p.csv").read_text().splitlines() == [",".join(row), "home,bus,-4.0,1"]
    assert "already uses l.csv" in cli(f"{train} --policy l.csv", status=1)
    assert "already uses a.npz" in cli(f"{train} --resume a.npz --policy a.npz", status=1)
    assert "leave --steps out" in cli(f"{train} --steps 5", status=1)


def test_a_log_goes_to_the_planner(cli, tmp_path):
    rows = "a,x,0,b,0\nb,y,1,end,1\nb,y,3,end,1\na,z,0.5,end,1"
    (tmp_path / "l.csv").write_text(
        "\n".join(["state,action,reward,next_state,done", *[rows] * 200])
    )
    data = cli("train --log l.csv --gamma 0.5 --json")
    assert data["algorithm"] == "planner"
    found = [(row["observation"], row["action"], row["value"]) for row in data["policy_rows"]]
    assert found == [("a", "x", pytest.approx(0.5 * 2)), ("b", "y", pytest.approx(2))]


def test_the_updates_shown_are_the_first_of_the_run(cli):
    train = "train chain.csv --episodes 1 --alpha 0.5 --epsilon 0 --ties first --seed 0"
    out = cli(f"{train} --show-updates 9")
    assert "S='R3' A='F' R=1 S'='F' A'=none  target 1  Q 0 -> 0.5\n" in out
    shown = cli(f"{train} --show-updates 2 --json")
    assert (len(shown["updates"]), shown["q"]) == (2, cli(f"{train} --json")["q"])


def test_blackjack_and_taxi(cli):
    chart = {
        line.split()[0]: line[8:38].split()
        for line in cli("solve Blackjack-v1").splitlines()
        if line
    }
    assert "".join(chart["12"]) == "HH---HHHHH"  # Sutton and Barto, Figure 5.2.
    assert "Fetch from" in cli("train Taxi-v4 --steps 9 --eval-episodes 1")


def test_a_task_with_no_end_gets_a_rate(cli, tmp_path):
    (tmp_path / "g.csv").write_text("state,next_state,reward\na,b,1\nb,a,-2")
    out = cli("train g.csv --steps 99")
    assert "Evaluated reward per step: -0.5 over 30,000 steps" in out
    assert "return" not in out
    assert "loops" not in out


def test_the_advice_fits_the_cause(cli, tmp_path):
    def advice(line):
        return " ".join(cli(f"train {line} --eval-episodes 1 --seed 0").split())

    cliff = "CliffWalking-v1 --steps 1 --max-episode-steps 50"
    assert "Try more --steps" in advice(cliff)
    assert "constant --alpha and --epsilon" in advice(f"{cliff} --alpha 0.5 --epsilon 0.1")
    assert "Leave --epsilon out" in advice("FrozenLake8x8-v1 --steps 1 --epsilon 0.1")
    (tmp_path / "g.csv").write_text("state,next_state,reward\na,a,-1\na,end,-5")
    assert "higher --gamma" in advice("g.csv --steps 2000 --gamma 0.5")
    assert "loops" not in advice("g.csv --steps 2000 --gamma 0.9")


def test_watch_shows_the_action_and_the_reward(cli, tmp_path):
    (tmp_path / "m.txt").write_text("SG")
    cli("train m.txt --steps 200 --env-arg goal_reward=7 --save a.npz")
    assert "Action: right, reward 7\n" in cli("watch a.npz")
    cli("watch a.npz --gif a.gif")
    with Image.open("a.gif") as gif:
        assert gif.convert("L").crop((0, 64, *gif.size)).getextrema()[0] < 99  # Ink under the map.


def test_tiles_as_a_flag():
    given = arguments.setting_value(
        "tiles(tilings=8, ranges=[(0, 1), (-1/2, 2)], resolution=[4,5])"
    )
    assert given == {"tilings": 8, "ranges": [(0, 1), (-0.5, 2)], "resolution": [4, 5]}


def test_float_observations(cli, tmp_path):
    small = "--features tiles(tilings=4,resolution=4,size=999) --eval-episodes 1"
    out = cli(f"train MountainCar-v0 --steps 50 {small} --save a.npz --policy p.csv --plot p.png")
    for words in "Trained sarsa ", "-200 over 1 episode ", "loops":
        assert words in out
    assert (tmp_path / "p.csv").read_text().startswith("observation,action,value,action_name\n")
    data = cli(f"train --resume a.npz --steps 50 {small} --json")
    assert (data["total_steps"], data["settings"]["features"]["tilings"]) == (100, 4)
    assert cli("evaluate a.npz --json --episodes 1")["evaluation"]["mean"] == -200
    assert cli("watch a.npz --max-episode-steps 3").count("reward -1\n") == 3


@pytest.mark.parametrize("heading", ["s'", "s prime", "s\N{PRIME}"])
def test_advice_on_columns_can_be_pasted_into_a_shell(cli, tmp_path, heading):
    (tmp_path / "g.csv").write_text(f"s,a,{heading},r\nx,go,y,3", encoding="utf-8")
    flag = shlex.split(cli("solve g.csv", status=1).partition("give the option ")[2])
    assert cli("solve g.csv --json", *flag)["start_value"] == 3


def test_solve_shows_its_steps(cli, tmp_path):
    (tmp_path / "m.txt").write_text("S.+")
    line = "solve m.txt --gamma 1 --env-arg rewards={'+':5} --env-arg terminal=+ --method"
    out = cli(line, "value-iteration", "--plot", "a.png")
    assert "Sweep 1:\n >  > +5\n-1.00  5.00    +5\n\nSweep 2:" in out
    assert (tmp_path / "a.png").exists()
    rounds = cli(f"{line} policy_iteration --json")["rounds"]
    assert [each["v"] for each in rounds] == [[None, None, 0], [None, 5, 0], [4, 5, 0]]


def test_a_studys_table_is_of_what_it_shows(cli, tmp_path):
    (tmp_path / "m.txt").write_text("SG")
    (tmp_path / "s.toml").write_text(
        'env = "m.txt"\nruns = 2\nepisodes = 9\nshow = "lengths"\n[env_args]\nstep_reward = -2'
    )
    assert cli("study s.toml").startswith("Mean steps per episode")
    lengths, returns = (cli(f"study s.toml --json {flag}") for flag in ("", "--show returns"))
    assert returns["summary"][0]["mean"] == pytest.approx(-2 * lengths["summary"][0]["mean"])


def test_the_result_stands_beside_random_play_and_says_when_it_is_unfinished(cli):
    """Random play takes 18.3 steps on average (the book's Figure 4.1), and the last is free."""
    line = "train SarsaGrid-v0 --steps 1 --seed 0 --eval-episodes 100 --max-episode-steps 500"
    line += " --env-arg max_episode_steps=500"
    result = cli(f"{line} --json")["evaluation"]
    assert result["random_mean"] == pytest.approx(-17.3, abs=4 * 18 / 160**0.5)
    assert result["unseen"] > 0.5
    assert "Random play: -" in (report := cli(line))
    assert "Learning is unfinished" in report


def test_td_reports_values_and_their_error(cli):
    """States 1 and 2, which are worth 1/16 and 1/8, never come up."""
    line = "train SarsaRandomWalk-v0 --algorithm td --gamma 0.5 --alpha 1 --episodes 3 --save a.npz"
    assert "V(3) = 0.25\nV(4) = 0.50\nV(5) = 1.00\n\nRoot mean square error: 0.0625\n" in cli(
        line, "--target-policy", str([1] * 7)
    )
    assert cli("evaluate a.npz --json")["v"] == [0, 0, 0, 0.25, 0.5, 1, 0]
