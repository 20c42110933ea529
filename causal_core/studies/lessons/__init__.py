"""Interactive lessons, each a row of charts and a summary that two controls change.

Examples
--------
>>> LESSONS["circuit"].compute_view(Omega=0.5, E=2).summary.startswith("At Ω = 0.5")
True
"""

from causal_core.studies.lessons import comparison, cross_mapping, noise, ozone, signs

LESSONS = {
    lesson.key: lesson
    for lesson in (
        cross_mapping.EMBEDDING,
        cross_mapping.FIVE_STEPS,
        cross_mapping.MIRAGE,
        signs.RL_CIRCUIT,
        signs.PAI,
        noise.RESIDUALS,
        noise.CONFOUNDER,
        noise.SEASON,
        ozone.OZONE,
        comparison.ALL_METHODS,
    )
}
