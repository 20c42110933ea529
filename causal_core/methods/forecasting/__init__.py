"""Out-of-sample forecasts by state-space reconstruction: simplex projection, the S-map and multiview.

The public function is in forecast, and its result in result. The module task builds the states, predictors
forecasts from them, and selection chooses E and θ. All sentences about results are in wording.
"""
