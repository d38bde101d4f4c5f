"""The example data that comes with ensue."""

from pathlib import Path

from ensue.data.files import read
from ensue.data.sequences import Sequences


def seattle_weather() -> Sequences:
    """Each day's weather in Seattle from 2012 to 2015: drizzle, fog, rain, snow or sun.

    Public-domain records of NOAA, as the vega-datasets project labelled them.
    """
    return read(Path(__file__).with_name("seattle_weather.csv"), symbol="weather", time="date")
