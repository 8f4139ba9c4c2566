"""n-step returns (Sutton and Barto, section 7.2), for any estimate of what follows them."""

from sarsa_gym.agents.rule import Rule
from sarsa_gym.core.protocol import Step


class NStepRule(Rule):
    """A pair waits in the trail, with its reward, for n steps or until the episode ends.

    The trail's room is n.
    """

    def future(self, step: Step) -> float:
        """Estimate the return from a live next state."""
        raise NotImplementedError

    def update(self, step: Step) -> None:
        trail = self.trail
        trail.put(trail.size, step.state, step.action, step.reward)
        trail.size += 1
        over = step.terminated or step.truncated
        if trail.size < len(trail.states) and not over:
            return
        target = 0.0 if step.terminated else self.future(step)
        for age in range(trail.size - 1, -1, -1):
            target = trail.numbers[age] + self.gamma * target
            if over:
                trail.numbers[age] = target
        if over:  # Each waiting pair learns from the rewards that it got to see.
            for age in range(trail.size):
                self.nudge(trail.states[age], trail.actions[age], trail.numbers[age])
        else:
            self.nudge(trail.states[0], trail.actions[0], target)
            trail.size -= 1
            for age in range(trail.size):
                trail.put(
                    age, trail.states[age + 1], trail.actions[age + 1], trail.numbers[age + 1]
                )
