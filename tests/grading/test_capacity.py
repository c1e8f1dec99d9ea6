import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import autograder
from autograder.grading.capacity import GpuSlots, cgroup_jobs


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


def test_no_gpu_gets_more_than_its_share_of_jobs():
    seats, busy, most = GpuSlots(jobs=8, gpus=["0", "1"], jobs_per_gpu=2), [], []

    def job(_):
        with seats.taken() as gpu:
            busy.append(gpu)
            time.sleep(0.02)
            most.append((gpu, busy.count(gpu)))
            busy.remove(gpu)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(job, range(24)))
    assert {gpu for gpu, _ in most} == {"0", "1"}
    assert max(count for _, count in most) == 2


@pytest.mark.skipif(sys.platform == "darwin", reason="this machine may have the device")
def test_a_device_that_is_not_there_is_refused(built_scaffold, tmp_path):
    course, built = built_scaffold
    with pytest.raises(autograder.AutograderError, match="The device mps cannot be used"):
        autograder.grade(course, built.samples, tmp_path, device="mps")
