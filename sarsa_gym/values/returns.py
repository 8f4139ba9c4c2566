"""Lambda-returns (Sutton and Barto, section 12.1), worked out backwards over a few steps."""

from dataclasses import dataclass

from sarsa_gym.kernels.fields import Buffer, Constant, Setting, declared, out_of_line, view
from sarsa_gym.kernels.protocols import ActionValues, State, Step
from sarsa_gym.values.credit import Trajectories

LAMBDA, STEPS = 0.7, 24


@dataclass(slots=True, kw_only=True)
class LambdaReturns(Trajectories):
    """For a linear function. Steps wait until there are `most`, and then learn from last to first.

    G = target + gamma * (the change in max Q(S', .) since then + lam * (G' - Q(S', A'))), where
    the last term is dropped if the action played is not the A' that the target stood on.
    """

    q: Setting[ActionValues]
    lam: Setting[float]
    on_policy: Constant  # Otherwise, a target is taken to stand on the greedy action.
    refresh: Setting[float] = 1.0  # The weight of the change in max Q.
    bests: Buffer = declared(0.0, "entry")
    next_actions: Buffer = declared(0, "entry")

    def assign(self, step: Step, target: float) -> None:
        entry = self.append(step.lane, step.state, step.action, target)
        if not step.terminated:
            best = self.greedy(step.next_state)
            self.bests[entry] = self.q[step.next_state][best]
            self.next_actions[entry] = step.next_action if self.on_policy else best
        if step.terminated or step.truncated or self.sizes[step.lane] == self.most:
            self.forget(step.lane)

    @out_of_line
    def forget(self, lane: int) -> None:
        """Let the steps that wait learn, and then drop them."""
        size, later = self.sizes[lane], 0.0
        if size == 0:
            return
        entry = newest = self.older[self.oldest[lane]]
        for _ in range(size):
            state, action, target = self.states[entry], self.actions[entry], self.weights[entry]
            self.values.nudge(state, action, target + self.gamma * later)
            entry, q = self.older[entry], self.q[state]
            error = target + self.gamma * later - q[action]
            later = self.refresh * (q[self.greedy(state)] - self.bests[entry])
            later += self.lam * error if action == self.next_actions[entry] else 0.0
        self.sizes[lane] = 0
        self.release(self.oldest[lane], newest, size)

    def forget_all(self) -> None:
        for lane in range(len(self.sizes)):
            self.forget(lane)
        self.first_free[0] = self.n_free[0] = self.n_entries[0] = 0
        for lane in range(len(self.sizes)):
            self.oldest[lane] = 0

    def greedy(self, state: State) -> int:
        """Return a best legal action."""
        q, legal, count = self.q[state], view(state["legal"]), state["n_legal"]
        best = int(legal[0]) if count else 0
        for n in range(count if count else len(q)):
            action = int(legal[n]) if count else n
            best = action if q[action] > q[best] else best
        return best

    def cost(self) -> int:
        return 4
