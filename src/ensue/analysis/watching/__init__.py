"""`Watcher`: alarms from live streams.

`watcher.py` keeps the robots, and `follower.py` judges one robot's events, by the model in
`norms.py` and the real times in `dwells.py`. `regime.py` looks for lasting change,
`checkpoint.py` saves it all, and `lines.py` turns the lines of a pipe into events.
"""
