import pytest

from autograder.grading.capacity import cgroup_jobs


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        ({"cpu.max": "max 100000\n", "memory.max": "max\n"}, []),
        ({"cpu.max": "250000 100000\n", "memory.max": f"{2 << 30}\n"}, [3, 2]),
        ({"cpu.cfs_quota_us": "50000\n", "cpu.cfs_period_us": "100000\n"}, [1]),
        ({"cpu.cfs_quota_us": "-1\n", "cpu.cfs_period_us": "100000\n"}, []),
    ],
)
def test_a_containers_limits_cap_the_jobs(tmp_path, files, allowed):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert list(cgroup_jobs(tmp_path)) == allowed
