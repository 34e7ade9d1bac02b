import datetime

import pytest

from kerato.domain.eye import Eye, Sex
from kerato.domain.scan import Identity
from kerato.simulate.corneas import CorneaShape
from kerato.simulate.exports import Sitting, export_files


@pytest.fixture(scope="session")
def cone():
    return CorneaShape(astigmatism_d=2.5, flat_axis_deg=25, cone_um=55, cone_width_mm=1.2, cone_x_mm=1, cone_y_mm=-1.5)


@pytest.fixture(scope="session")
def cone_files(cone):
    """One left eye, as each device exports it."""
    who = Identity("Zzsurname", "Zzforename", datetime.date(2001, 3, 17))
    sitting = Sitting(Eye.OS, "007", datetime.date(2024, 4, 3), identity=who, sex=Sex.FEMALE)
    return {device: export_files(cone, device, sitting) for device in ("pentacam", "sirius", "ms39")}
