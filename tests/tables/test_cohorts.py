import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from kerato.domain.catalogue import TRUTH_PREFIX
from kerato.domain.errors import KeratoError
from kerato.readers.tables import open_table, read_table
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort


@pytest.fixture(scope="module")
def visits():
    return visit_cohort(3000, seed=1)


def test_the_staging_cohort_has_the_paper_s_groups_and_27_variables():
    cohort = staging_cohort()
    assert cohort["grade"].value_counts().to_dict() == {"healthy": 74, "early": 61, "mild": 43}
    assert len(open_table(cohort).measures) == 26 and "sex" in cohort
    assert cohort.equals(staging_cohort()) and not cohort.equals(staging_cohort(seed=1))


def test_the_groups_overlap_as_published():
    cohort = staging_cohort(6000, seed=2)
    assert read_table(cohort).problems == ()
    healthy = cohort.loc[
        cohort["grade"] == "healthy", ["kmax_d", "thinnest_um", "q_front_8mm", "thinnest_deviation_back_mm"]
    ]
    assert healthy.mean().tolist() == pytest.approx([45.7, 540, -0.2, 0.63], rel=0.04)
    assert healthy.std().tolist() == pytest.approx([2.3, 33, 0.12, 0.24], rel=0.1)
    inputs = scale(cohort[["age_years", "cdva_decimal", "q_front_8mm", "thinnest_deviation_back_mm"]])
    assert 0.65 < LogisticRegression().fit(inputs, cohort["grade"]).score(inputs, cohort["grade"]) < 0.8


def test_visits_start_from_published_eyes_that_resemble_their_fellows(visits):
    first = visits.groupby(["patient", "eye"])[["kmax_d", "thinnest_um", "k1_d", "k2_d"]].first()
    assert first.mean().tolist() == pytest.approx([54.1, 445, 45.0, 48.2], rel=0.01)
    assert first.std().tolist()[:2] == pytest.approx([5.7, 49], rel=0.1)
    assert 0.4 < first["kmax_d"].unstack().corr().iloc[0, 1] < 0.7


def test_noise_is_the_device_s_limit(visits):
    error = visits["kmax_d"] - visits["true_kmax_d"]
    assert error.groupby(visits["true_kmax_d"] >= 49).std().tolist() == pytest.approx(
        [0.67 / 2.77, 1.42 / 2.77], rel=0.04
    )


def test_the_truth_describes_the_course(visits):
    eyes = visits.assign(age=(visits["date"] - visits["birth_date"]).dt.days).groupby(["patient", "eye"])
    first, last = eyes.first(), eyes.last()
    rise = last["true_kmax_d"] - first["true_kmax_d"]
    years = (last["date"] - first["date"]).dt.days / 365.25
    growing = last["true_progressing"]
    assert np.allclose(rise[growing], (first["true_rate_d_per_year"] * years)[growing], atol=0.01)
    assert (rise[~first["true_progressing"]] == 0).all()
    assert first["true_rate_d_per_year"].corr(first["age"]) < -0.1
    assert 0.05 < first["cxl_date"].notna().mean() < 0.3
    assert not visits.loc[visits["date"] > visits["cxl_date"], "true_progressing"].any()


def test_visits_read_whole_and_the_truth_is_no_measure(visits):
    table = read_table(visits)
    assert len(table.frame) == 3000 * 2 * 6 and table.frame["simulated"].all()
    assert all(column.known != column.name.startswith(TRUTH_PREFIX) for column in table.columns)


def test_sizes_are_limited():
    with pytest.raises(KeratoError, match="--patients"):
        visit_cohort(10**9)
    assert len(visit_cohort(1, visits=1, repeats=1)) == 2


def test_the_commands_overwrite_nothing(run_kerato, tmp_path):
    for kind, rows in (("staging", 4), ("visits", 48)):
        arguments = ("simulate", kind, "--out", tmp_path / f"{kind}.csv", "--patients", 4, "--device", "MS-39")
        assert run_kerato(*arguments).returncode == 0
        assert read_table(tmp_path / f"{kind}.csv").frame["device"].tolist() == ["ms39"] * rows
    assert "--force" in run_kerato(*arguments).stderr
