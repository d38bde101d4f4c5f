"""The mixture transition distribution: each lag predicts from its own row, with a weight.

`learning` turns windows into `cells`, and shares their events among the lags: by `em`, or if
smoothed by `left_out`. `tables` predicts from the result.
"""
