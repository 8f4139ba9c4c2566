"""`python -m sarsa_gym` is `sarsa-gym`."""

import sys

from sarsa_gym.cli import main

if __name__ == "__main__":
    sys.exit(main())
