"""The Gaussian kernel's σ."""

import math

from thetalab.models.training.job import Job


def kernel_width(job: Job) -> float:
    """As given, or else 2σ² = the features' total variance: two typical rows then have similarity e⁻²."""
    if job.model.sigma is not None:
        return float(job.model.sigma)
    total_variance = float(job.examples.X.var(axis=0).sum())
    return job.model.sigma_factor * (math.sqrt(total_variance / 2) or 1.0)
