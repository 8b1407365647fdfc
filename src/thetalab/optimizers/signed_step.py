"""Newton's step where some weights may take only one sign."""

import numpy as np

from thetalab.base.arrays import Floats


def signed_step(H: Floats, theta: Floats, signs: Floats, gradient: Floats) -> Floats:
    """For each output, the s that minimises ½ sᵀHs − gᵀs while θ − s has the signs. Unbound, it is H⁻¹g.

    H is (k, d, d), θ and the signs are (k, d), and g and s are (k, d, 1). With H = RᵀR this is least squares
    in R. The bound weights come last, so that R's last rows hold them alone, and the others follow from them.
    """
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    steps = np.empty_like(gradient)
    for output, own in enumerate(signs):
        order, free = np.argsort(own != 0, kind="stable"), np.count_nonzero(own == 0)
        R, bound = np.linalg.cholesky(H[output][np.ix_(order, order)]).T, order[free:]
        wanted = solve_triangular(R, gradient[output, order, 0], trans="T")
        if len(bound):
            corner, weights = R[free:, free:], theta[output, bound]
            sizes = nnls(corner * own[bound], corner @ weights - wanted[free:], maxiter=30 * len(bound))[0]
            wanted[free:] = corner @ (weights - own[bound] * sizes)
        steps[output, order, 0] = solve_triangular(R, wanted)
    return steps
