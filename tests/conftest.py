import os
import signal

import matplotlib
from hypothesis import settings

from sarsa_gym.running import crossing

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell job ignores it.
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Otherwise a test's path would depend on how many steps earlier tests had played.
crossing.WORTH_SECONDS = float("inf")
