"""Calibrated class probabilities from any set of descriptors.

A set is a bit mask. Its logits are a weighted sum of its descriptors' SVM outputs, and every set has weights of its
own, since what a descriptor adds depends on which others have spoken.
"""

import numpy as np

MAX_DESCRIPTORS = 16
PRIOR = 2.0  # objects' worth of belief that all descriptors count alike
NEWTON_STEPS, SHARPNESS = 6, (0.1, 50.0)
BLOCK = 1 << 18  # logits at a time
FAINT = 0.2  # an expert with less weight is shifted as if it had this much
ENOUGH = 100  # objects to calibrate a set on


def members(sets: np.ndarray | int, descriptors: int) -> np.ndarray:
    """(..., D) bool from bit masks."""
    return (np.asarray(sets)[..., None] >> np.arange(descriptors) & 1).astype(bool)


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def weigh(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(..., C) sums of (..., D, C) values under (..., D) weights."""
    return (weights[..., None, :] @ values)[..., 0, :]


def rows_for(used: int, missing: np.ndarray, descriptors: int) -> np.ndarray:
    """The objects that a set is judged by: all that have it. But objects without a room judge theirs by themselves."""
    poorest, having = np.flatnonzero(missing == missing.max()), np.flatnonzero(missing & used == 0)
    if used + missing.max() == 2**descriptors - 1 and len(poorest) >= ENOUGH:
        return poorest
    return having if len(having) else np.arange(len(missing))


def fit_product(
    margins: np.ndarray, labels: np.ndarray, missing: np.ndarray, unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """As `fit_weights`, for logits divided by `unit`: the likeliest product of experts (Hinton 2002)."""
    descriptors = margins.shape[1]
    weights, losses = np.zeros((2**descriptors, descriptors)), np.full(2**descriptors, np.log(margins.shape[2]))
    for used, inside in enumerate(members(np.arange(1, len(weights)), descriptors), 1):
        rows = rows_for(used, missing, descriptors)
        found, losses[used] = _likeliest(unit * margins[rows][:, inside].astype(np.float64), labels[rows])
        weights[used, inside] = unit * found
    return weights.astype(np.float16), losses.astype(np.float32)


def fit_shift(logits: np.ndarray, labels: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The (C,) mix of (k, C) directions to add to the last of (N, D, C) experts, so that their product fits best."""
    spread = np.broadcast_to(directions, (len(labels), *directions.shape))
    found = _likeliest(np.concatenate([logits, spread], axis=1), labels, len(directions))[0]
    return found[logits.shape[1] :] @ directions / max(found[logits.shape[1] - 1], FAINT)


def _likeliest(logits: np.ndarray, labels: np.ndarray, signed: int = 0) -> tuple[np.ndarray, float]:
    """The (D,) weights of (N, D, C) logits, and their log loss. The last `signed` ones may be negative."""
    from scipy.optimize import minimize

    count, outputs = logits.shape[1] - signed, logits.transpose(1, 0, 2).astype(np.float64, order="C")
    start, true = (
        np.append(np.full(count, 1 / count), np.zeros(signed)),
        outputs[:, np.arange(len(labels)), labels].sum(axis=1),
    )

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        sums = np.tensordot(weights, outputs, 1)
        top = sums.max(axis=1, keepdims=True)
        odds = np.exp(sums - top)
        totals, off = odds.sum(axis=1, keepdims=True), weights - start
        value = (top + np.log(totals)).sum() - weights @ true + PRIOR * off @ off
        return value / len(top), (np.tensordot(outputs, odds / totals) - true + 2 * PRIOR * off) / len(top)

    found = minimize(loss, start, jac=True, bounds=[(1e-3, 10)] * count + [(-10, 10)] * signed, tol=1e-5)
    return found.x, found.fun


def fit_weights(margins: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (2 ** D, D) weights and each set's log loss, from (N, D, C) out-of-fold SVM outputs.

    The proportions are non-negative least squares (Breiman's stacking), so a useless descriptor gets next to none.
    Their common factor maximises the likelihood of labels smoothed as in Platt scaling.
    """
    from scipy.optimize import nnls

    count, descriptors, classes = margins.shape
    centred = (margins - margins.mean(axis=2, keepdims=True)).transpose(1, 2, 0).astype(np.float32, order="C")
    truth = (np.arange(classes)[:, None] == labels).astype(np.float32)
    flat = centred.reshape(descriptors, -1)
    basis, triangle = np.linalg.qr(np.vstack([flat.T.astype(np.float64), np.sqrt(PRIOR) * np.eye(descriptors)]))
    target = basis.T @ np.append(truth, np.full(descriptors, np.sqrt(PRIOR) / descriptors))
    weights = np.zeros((2**descriptors, descriptors), np.float32)
    for used, inside in enumerate(members(np.arange(1, len(weights)), descriptors), 1):
        shares = nnls(triangle[:, inside], target)[0] + 1e-3  # never all zero
        weights[used, inside] = shares / shares.sum()

    smoothed = (truth * count + 1 / classes) / (count + 1)
    losses, step = np.empty(len(weights)), max(BLOCK // flat.shape[1], 1)
    for start in range(0, len(weights), step):
        block = weights[start : start + step]
        sharpness, losses[start : start + step] = _sharpen((block @ flat).reshape(-1, classes, count), smoothed)
        block *= sharpness[:, None]
    return weights.astype(np.float16), losses.astype(np.float32)


def _sharpen(scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor for each of (S, C, N) scores that fits (C, N) target probabilities best, and the log loss."""
    scores = scores - scores.max(axis=1, keepdims=True)
    wanted = np.einsum("scn,cn->s", scores, targets) / scores.shape[2]
    sharpness = np.full(len(scores), 2, np.float32)
    for _ in range(NEWTON_STEPS):
        odds = np.exp(np.maximum(sharpness[:, None, None] * scores, -60))  # denormal numbers are slow
        total = odds.sum(axis=1)
        loss = np.log(total).mean(axis=1) - sharpness * wanted
        odds *= scores
        mean = odds.sum(axis=1) / total
        variance = (np.einsum("scn,scn->sn", odds, scores) / total - mean * mean).mean(axis=1)
        step = (wanted - mean.mean(axis=1)) / (variance + 1e-9)
        sharpness = (sharpness + step.clip(-sharpness / 2, sharpness)).clip(*SHARPNESS)
    return sharpness, loss
