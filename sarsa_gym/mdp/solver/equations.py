"""Solving x = b + moves @ x, by whichever of iterating and factorising suits the graph."""

import threading
from concurrent.futures import Future

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from sarsa_gym.util.arrays import Floats

REMEDY = "use gamma < 1 or a horizon"
TOO_LONG = f"episodes last too long for their value to be computed exactly; {REMEDY}"
_ALWAYS_FACTORISE = 400  # States.
_ROUND = 40  # Iterations between looks at the true residual.


class Equations:
    """Factors stay sparse on maps but fill in on random graphs, where iterating is quick."""

    def __init__(self, moves: sparse.sparray) -> None:
        self._moves = sparse.csr_array(moves)
        self._matrix = sparse.eye_array(moves.shape[0], format="csr") - self._moves
        self._factors = _factorise(self._matrix) if moves.shape[0] <= _ALWAYS_FACTORISE else None
        self._preconditioner: linalg.LinearOperator | None = None
        self._rounds_left = 0.0

    def solve(self, b: Floats, guess: Floats | None = None) -> Floats:
        """Return x, to within rounding."""
        x = np.zeros(len(b)) if guess is None else guess
        while self._factors is None:
            with np.errstate(all="ignore"):
                trial, _ = linalg.bicgstab(
                    self._matrix, b, x, rtol=1e-15, maxiter=_ROUND, M=self._preconditioner
                )
                errors = abs(self._matrix @ trial - b)
                # Far from any reward, values are tiny and yet decide the policy.
                fine = (errors <= 1e-10 * (abs(b) + self._moves @ abs(trial))).all()
            if errors.max() <= 1e-14 * abs(trial).max() < np.inf and (fine or self._preconditioner):
                return np.asarray(trial)
            if errors.max() < abs(self._matrix @ x - b).max():
                x = trial
            elif self._preconditioner is not None:  # Slower, but these steps never go astray.
                for _ in range(_ROUND):
                    x = x + self._preconditioner @ (b - self._matrix @ x)
            self._try_harder()
        return np.asarray(self._factors.solve(b) + 0.0)  # Adding 0 turns -0.0 into 0.0.

    def _try_harder(self) -> None:
        """Iterate until that has cost about as much as factorising would, and then factorise."""
        if self._preconditioner is None:
            # Eliminating a cut of w states takes about w**3 operations.
            self._rounds_left = _width(self._matrix) ** 3 / (100 * _ROUND * self._matrix.nnz)
        self._rounds_left -= 1
        if self._rounds_left < 0:
            self._factors = _factorise(self._matrix)
        elif self._preconditioner is None:
            # Each state's likeliest move alone has sparse factors, and spreads values all the way.
            stays = sparse.diags_array(self._moves.diagonal())
            moves, shape = self._moves - stays, self._moves.shape
            targets, rows = moves.argmax(axis=1).ravel(), np.arange(shape[0] + 1)
            likeliest = sparse.csr_array((moves[rows[:-1], targets], targets, rows), shape)
            factors = _factorise(sparse.eye_array(shape[0]) - stays - likeliest)
            self._preconditioner = linalg.LinearOperator(shape, factors.solve, dtype=float)


def _width(matrix: sparse.sparray) -> float:
    """Return the typical size of a cut, with the states laid out in a row near their neighbours."""
    links = sparse.csr_array(abs(matrix) + abs(matrix.T) + sparse.eye_array(matrix.shape[0]))
    place = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    furthest = np.maximum.reduceat(place[links.indices], links.indptr[:-1])
    return float((furthest - place).mean())


def _factorise(matrix: sparse.sparray) -> "linalg.SuperLU":
    result: Future[linalg.SuperLU] = Future()

    def work() -> None:
        try:
            result.set_result(linalg.splu(matrix.tocsc()))
        except Exception as error:
            result.set_exception(ValueError(TOO_LONG) if type(error) is RuntimeError else error)

    if matrix.shape[0] <= _ALWAYS_FACTORISE:
        work()
    else:  # Ctrl-C cannot stop SuperLU, but it can stop a wait for it.
        threading.Thread(target=work, daemon=True).start()
    return result.result()
