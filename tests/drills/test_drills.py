"""A few of the trials of `make drills`."""

from tests.drills.trials import Drill
from tests.drills.world import JOBS, World


def test_runs_recover_from_faults_and_keep_their_secrets(tmp_path):
    jobs = {job.name: job for job in JOBS}
    with World(tmp_path) as world:
        drill = Drill(world)
        for name, fault in [("jdbc", "kill"), ("jdbc", "truncate"), ("prices", "restart"), ("prices", "two runs")]:
            assert drill.trial(jobs[name], fault, seed=1).startswith("green")
        assert not drill.leaks()
