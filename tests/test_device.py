import pytest

from kerato.domain.device import parse_device


@pytest.mark.parametrize(
    ("typed", "device"),
    [
        ("Oculus Pentacam HR", "pentacam"),
        ("CSO MS-39", "ms39"),
        ("Sirius+", "sirius"),
        ("ｐｅｎｔａｃａｍ", "pentacam"),
        ("Orbscan II(z)", "orbscan"),
        (" Casia  2 ", "casia 2"),
    ],
)
def test_a_device_has_one_name(typed, device):
    assert parse_device(typed) == device
