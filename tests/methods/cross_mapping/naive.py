"""A slow reference implementation of cross-mapping, which the compiled kernels must match."""

import numpy as np


def scale_series(series, standardize=True):
    """Return the centred series, with values that differ only by rounding merged, and the tolerance."""
    series = np.asarray(series, dtype=float)
    scale = np.nanstd(series) if standardize else 1.0
    tolerance = (1e-12 * np.nanstd(series) + 16 * np.finfo(float).eps * np.nanmax(np.abs(series))) / scale
    values = (series - np.nanmean(series)) / scale
    for row, value in enumerate(values):
        close_rows = np.flatnonzero(np.abs(values[:row] - value) <= tolerance)
        if len(close_rows):
            values[row] = values[close_rows[0]]
    return values, tolerance


def find_valid_times(x, y, E, tau, lag):
    def is_valid(t):
        first, last = min(t - (E - 1) * tau, t + lag), max(t, t + lag)
        return first >= 0 and last < len(x) and not np.isnan(x[first : last + 1] + y[first : last + 1]).any()

    return np.array([t for t in range(len(x)) if is_valid(t)])


def predict_target(points, times, target, neighbour_count, exclusion, tolerance, library_times):
    estimates = []
    for point, time in zip(points, times, strict=True):
        candidates = np.flatnonzero((np.abs(times - time) > exclusion) & np.isin(times, library_times))
        if len(candidates) == 0:
            estimates.append(0.0)
            continue
        distances = np.linalg.norm(points[candidates] - point, axis=1)
        kth_distance = np.sort(distances)[:neighbour_count][-1]
        tied_distances = np.where(np.abs(distances - kth_distance) <= tolerance, kth_distance, distances)
        selected = np.lexsort((times[candidates] * 0.6180339887498949 % 1, tied_distances))[:neighbour_count]
        nearest = distances[selected]
        weights = np.exp(-nearest / nearest.min()) if nearest.min() > 0 else (nearest == 0).astype(float)
        estimates.append(weights @ target[candidates[selected]] / weights.sum())
    return np.array(estimates)


def compute_skills(x, y, E=2, tau=1, lag=0, exclusion=0, standardize=True, library_times=None):
    """Return the paper's six correlations, unsquared. Only ``library_times`` may be neighbours."""
    (x, x_tolerance), (y, y_tolerance) = scale_series(x, standardize), scale_series(y, standardize)
    times = find_valid_times(x, y, E, tau, lag)
    library_times = times if library_times is None else library_times

    def compute_skill(target, source, tolerance, extra=None):
        coordinates = [source[times - axis * tau] for axis in range(E)]
        if extra is not None:
            coordinates.append(extra[times])
        points, observed = np.column_stack(coordinates), target[times + lag]
        estimates = predict_target(points, times, observed, E + 1, exclusion, tolerance, library_times)
        return np.corrcoef(observed, estimates)[0, 1] if estimates.std() > 1e-10 * observed.std() else 0.0

    return {
        "x_from_y": compute_skill(x, y, y_tolerance),
        "y_from_x": compute_skill(y, x, x_tolerance),
        "x_from_x": compute_skill(x, x, x_tolerance),
        "y_from_y": compute_skill(y, y, y_tolerance),
        "x_from_xy": compute_skill(x, x, x_tolerance + y_tolerance, y),
        "y_from_yx": compute_skill(y, y, x_tolerance + y_tolerance, x),
    }
